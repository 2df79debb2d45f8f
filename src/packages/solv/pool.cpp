#include "packages/solv/pool.h"

#include <fmt/core.h>

#include "core/error.h"

namespace imagebake {
namespace {

/// The glob may leave out the epoch, and the release. ">=1.7" stands for that version and all later ones.
bool version_fits(const PackagePool& pool, const std::string& glob, const std::string& version) {
    const auto whole = has(version, ":") ? version : "0:" + version;
    const auto text = has(glob, ":") ? whole : whole.substr(whole.find(':') + 1);
    if (glob.starts_with(">=")) return pool.compare(text, glob.substr(2)) >= 0;
    return glob.empty() || glob_matches(glob, text) || glob_matches(glob, text.substr(0, text.rfind('-')));
}

}  // namespace

Stream open_stream(const fs::path& file) {
    Stream stream(fopen(file.c_str(), "rbe"), fclose);
    if (!stream) throw system_failure("cannot read " + file.string());
    return stream;
}

PackagePool::PackagePool(PackageFormat kind, Restraints of_image)
    : format(kind), restraints(std::move(of_image)), pool_(pool_create(), pool_free) {
    pool_setdisttype(get(), format == PackageFormat::rpm ? DISTTYPE_RPM : DISTTYPE_DEB);
    pool_set_flag(get(), POOL_FLAG_OBSOLETEUSESCOLORS, 0);
    pool_set_installed(get(), repo_create(get(), "installed"));
}

void PackagePool::index() const {
    pool_addfileprovides(get());
    pool_createwhatprovides(get());
}

Ids PackagePool::members(const Repo* repo) const {
    Ids ids;
    for (Id id = repo->start; id < repo->end; ++id) {
        if (solvable(id)->repo == repo) ids.push_back(id);
    }
    return ids;
}

Ids PackagePool::on_offer() const {
    Ids ids;
    for (const auto& source : sources) append(ids, members(source.first));
    std::erase_if(ids, [&](Id id) { return pool_installable(get(), solvable(id)) == 0; });
    std::sort(ids.begin(), ids.end());
    return ids;
}

PackagePool::Selection PackagePool::select(const std::string& spec, const std::string& version, int flags) const {
    const auto fitting = [&](const std::string& text, int how, const std::string& glob) {
        IdQueue selection;
        IdQueue found;
        selection_make(get(), selection.get(), text.c_str(), how | flags | SELECTION_DOTARCH | SELECTION_REL);
        selection_solvables(get(), selection.get(), found.get());
        auto ids = found.ids();
        std::erase_if(ids, [&](Id id) { return !version_fits(*this, glob, package_of(id).version); });
        return ids;
    };
    if (auto ids = fitting(spec, SELECTION_NAME | SELECTION_CANON, version); !ids.empty()) return {ids, Match::named};
    if (!version.empty()) return {{}, Match::none};
    // For a .deb libsolv reads only name_version, and profiles may say name-version.
    for (auto dash = spec.find('-'); dash < spec.size() - 1; dash = spec.find('-', dash + 1)) {
        if (auto ids = fitting(spec.substr(0, dash), SELECTION_NAME, spec.substr(dash + 1)); !ids.empty())
            return {ids, Match::named};
    }
    const auto ids = fitting(spec, SELECTION_PROVIDES, "");
    return {ids, ids.empty() ? Match::none : Match::provided};
}

Ids PackagePool::named(const std::string& name) const {
    const Id key = pool_str2id(get(), name.c_str(), 0);
    auto ids = key == 0 ? Ids() : providers(key);
    std::erase_if(ids, [&](Id id) { return solvable(id)->name != key; });
    return ids;
}

Ids PackagePool::relations(Id id, Id kind, Id marker) const {
    IdQueue found;
    solvable_lookup_deparray(solvable(id), kind, found.get(), marker);
    auto ids = found.ids();
    std::erase(ids, SOLVABLE_PREREQMARKER);
    std::erase(ids, SOLVABLE_FILEMARKER);
    return ids;
}

Ids PackagePool::providers(Id relation) const {
    Ids ids;
    for (const Id* id = pool_whatprovides_ptr(get(), relation); *id != 0; ++id) ids.push_back(*id);
    return ids;
}

bool PackagePool::names(Id id, Id kind, Id other) const {
    const auto all = relations(id, kind);
    return id != other &&
           std::any_of(all.begin(), all.end(), [&](Id relation) { return contains(providers(relation), other); });
}

Package PackagePool::package_of(Id id) const {
    const std::string version = pool_id2str(get(), solvable(id)->evr);
    return {.name = name_of(id),
            .version = version.starts_with("0:") ? version.substr(2) : version,
            .arch = pool_id2str(get(), solvable(id)->arch)};
}

int PackagePool::compare(const std::string& one, const std::string& other) const {
    return pool_evrcmp_str(get(), one.c_str(), other.c_str(), EVRCMP_COMPARE);
}

bool PackagePool::is_older(Id id, Id other) const {
    return pool_evrcmp(get(), solvable(id)->evr, solvable(other)->evr, EVRCMP_COMPARE) < 0;
}

bool fits_dnf_glob(const Strings& globs, const Package& package) {
    const auto [epoch, version] = cut(package.version, ':').value_or(Halves{.key = "0", .value = package.version});
    const auto plain = package.name + "-" + version;
    const Strings spellings{package.name,
                            package.name + "." + package.arch,
                            plain.substr(0, plain.rfind('-')),
                            plain,
                            plain + "." + package.arch,
                            fmt::format("{}-{}:{}.{}", package.name, epoch, version, package.arch),
                            fmt::format("{}:{}.{}", epoch, plain, package.arch)};
    return std::any_of(globs.begin(), globs.end(), [&](const auto& glob) {
        return std::any_of(spellings.begin(), spellings.end(),
                           [&](const auto& text) { return glob_matches(glob, text); });
    });
}

}  // namespace imagebake
