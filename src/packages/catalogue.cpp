#include "packages/catalogue.h"

#include <fmt/core.h>

#include "core/error.h"
#include "packages/rpm/librpm.h"
#include "packages/solv/kernel_packages.h"
#include "packages/solv/solve.h"

namespace imagebake {
namespace {

using OwnedPool = std::unique_ptr<Pool, void (*)(Pool*)>;
using OwnedSearch = std::unique_ptr<Dataiterator, void (*)(Dataiterator*)>;

/// What libsolv does differently for each format.
struct Dialect {
    Id (*add_package)(Repo*, const char*, int);
    int (*add_index)(Repo*, FILE*);
};

Dialect dialect_of(PackageFormat format) {
    if (format == PackageFormat::rpm) {
        return {.add_package = repo_add_rpm,
                .add_index = [](Repo* repo, FILE* file) { return repo_add_rpmmd(repo, file, nullptr, 0); }};
    }
    return {.add_package = repo_add_deb,
            .add_index = [](Repo* repo, FILE* file) { return repo_add_debpackages(repo, file, 0); }};
}

Repo* new_source(PackagePool& pool, std::size_t origin, const SourceRules& rules) {
    auto* repo = repo_create(pool.get(), "source");
    repo->priority = rules.priority;
    pool.sources[repo] = {.origin = origin, .release = rules.release};
    return repo;
}

}  // namespace

Catalogue::Catalogue(const PackageDatabase& database)
    : pool_(std::make_unique<PackagePool>(database.format, database.restraints)) {
    auto* pool = pool_->get();
    const bool rpm = database.format == PackageFormat::rpm;
    rpm ? read_rpm_packages(database.file) : read_deb_packages(database.file);

    native_arch_ = rpm ? name_of(database.arch) : debian_name_of(database.arch);
    for (const auto& package : installed()) {
        if (package.arch == "x86_64_v2") native_arch_ = package.arch;
    }
    // Other vendors' x86_64 packages run on such an image too, but its own come first.
    pool_setarchpolicy(pool, native_arch_ == "x86_64_v2" ? "x86_64_v2:x86_64" : native_arch_.c_str());
    pool_createwhatprovides(pool);
}

Catalogue::~Catalogue() = default;

void Catalogue::read_rpm_packages(const fs::path& database) {
    const std::unique_ptr<void, void* (*)(void*)> state(rpm_state_create(pool_->get(), nullptr), rpm_state_free);
    keys_ = read_rpm_database(database, [&](void* header) {
        repo_add_rpm_handle(pool_->get()->installed, rpm_byrpmh(state.get(), static_cast<headerToken_s*>(header)),
                            REPO_REUSE_REPODATA | REPO_NO_INTERNALIZE);
    });
    repo_internalize(pool_->get()->installed);
}

void Catalogue::read_deb_packages(const fs::path& status_file) {
    // dpkg also lists what has been removed, or never finished installing.
    std::string present;
    for (const auto& paragraph : parse_deb822(read_file(status_file).value_or(""))) {
        const auto status = words(value_of(paragraph, "status"));
        if (status.size() != 3 || (status[2] != "installed" && !status[2].starts_with("triggers-"))) continue;
        // "NAME (VERSION)", less what is the same as the package's own. libsolv would drop the version.
        const Package package{.name = value_of(paragraph, "package"),
                              .version = value_of(paragraph, "version"),
                              .arch = value_of(paragraph, "architecture")};
        const auto source = words(value_of(paragraph, "source"), " ()");
        if (!source.empty()) sources_of_debs_[package] = {source[0], source.size() > 1 ? source[1] : package.version};
        if (status[0] == "hold") pool_->held_by_dpkg.push_back(package.name);
        if (value_of(paragraph, "essential") == "yes" || value_of(paragraph, "protected") == "yes")
            pool_->restraints.essential.push_back(package.name);
        for (const auto* key : {"Package", "Version", "Architecture", "Multi-Arch", "Provides", "Depends",
                                "Pre-Depends", "Conflicts", "Breaks", "Installed-Size"}) {
            if (paragraph.contains(lower(key)))
                present += fmt::format("{}: {}\n", key, replace_all(paragraph.at(lower(key)), "\n", " "));
        }
        present += "\n";
    }
    if (!present.empty())
        repo_add_debpackages(pool_->get()->installed,
                             Stream(fmemopen(present.data(), present.size(), "r"), fclose).get(), 0);
}

std::vector<Package> Catalogue::installed() const {
    std::vector<Package> packages;
    for (const Id id : pool_->installed()) packages.push_back(pool_->package_of(id));
    std::sort(packages.begin(), packages.end());
    return packages;
}

Match Catalogue::find_installed(const std::string& spec, const std::string& version) const {
    return pool_->select(spec, version, SELECTION_INSTALLED_ONLY).match;
}

std::set<std::string> Catalogue::held() const { return Policy(*pool_, {}).held(); }

std::map<Package, SourcePackage> Catalogue::sources() const {
    std::map<Package, SourcePackage> all;
    for (const Id id : pool_->installed()) {
        const auto package = pool_->package_of(id);
        // libsolv stores only what differs from the package's own.
        const auto field = [&](Id key, const std::string& otherwise) -> std::string {
            const char* text = solvable_lookup_str(pool_->solvable(id), key);
            return text == nullptr ? otherwise : text;
        };
        all[package] = {field(SOLVABLE_SOURCENAME, package.name), field(SOLVABLE_SOURCEEVR, package.version)};
    }
    for (const auto& [package, source] : sources_of_debs_) all[package] = source;
    return all;
}

void Catalogue::add_package(std::size_t origin, const fs::path& file, const SourceRules& rules) {
    auto* repo = new_source(*pool_, origin, rules);
    if (dialect_of(pool_->format).add_package(repo, file.c_str(), 0) == 0) {
        throw bad_input(fmt::format("{} is not a whole package: {}", file.string(),
                                    replace_all(pool_errstr(pool_->get()), file.string() + ": ", "")),
                        "fetch it again, or remove it");
    }
}

void Catalogue::add_index(std::size_t origin, const fs::path& file, const SourceRules& rules) {
    auto* repo = new_source(*pool_, origin, rules);
    const auto stream = open_stream(file);
    if (dialect_of(pool_->format).add_index(repo, stream.get()) != 0) {
        repo_empty(repo, 0);
        throw unmet(fmt::format("its list of packages cannot be read: {}", pool_errstr(pool_->get())));
    }
    if (rules.exclude.empty() && rules.include.empty()) return;
    for (const Id id : pool_->members(repo)) {
        const auto package = pool_->package_of(id);
        if (fits_dnf_glob(rules.exclude, package) || (!rules.include.empty() && !fits_dnf_glob(rules.include, package)))
            pool_->excluded.insert(id);
    }
}

void Catalogue::add_advisories(std::size_t origin, const fs::path& file) {
    // In a pool of their own, since libsolv makes a package of each advisory.
    const OwnedPool pool(pool_create(), pool_free);
    auto* repo = repo_create(pool.get(), "advisories");
    if (repo_add_updateinfoxml(repo, open_stream(file).get(), 0) != 0)
        throw unmet(fmt::format("its advisories cannot be read: {}", pool_errstr(pool.get())));
    const auto field = [&](Id id, Id key) -> std::string {
        const char* text = pool_lookup_str(pool.get(), id, key);
        return text == nullptr ? "" : text;
    };
    Dataiterator search;
    dataiterator_init(&search, pool.get(), repo, 0, UPDATE_COLLECTION, nullptr, 0);
    const OwnedSearch owner(&search, dataiterator_free);
    while (dataiterator_step(&search) != 0) {
        const auto advisory = replace_all(field(search.solvid, SOLVABLE_NAME), "patch:", "");
        const bool is_security = field(search.solvid, SOLVABLE_PATCHCATEGORY) == "security";
        dataiterator_setpos(&search);
        pool_->advising_origins.insert(origin);
        pool_->fixes.emplace(field(SOLVID_POS, UPDATE_COLLECTION_NAME),
                             Fix{.advisory = advisory,
                                 .version = field(SOLVID_POS, UPDATE_COLLECTION_EVR),
                                 .arch = field(SOLVID_POS, UPDATE_COLLECTION_ARCH),
                                 .is_security = is_security});
    }
}

bool Catalogue::knows_of_security() const {
    const auto is_security = [](const auto& source) { return is_security_suite(source.second.release); };
    if (std::any_of(pool_->sources.begin(), pool_->sources.end(), is_security)) return true;
    // Those of an add-on such as EPEL say nothing of the system.
    const auto offered = pool_->on_offer();
    return std::any_of(offered.begin(), offered.end(), [&](Id id) {
        return pool_->advising_origins.contains(pool_->sources.at(pool_->solvable(id)->repo).origin) &&
               contains(Strings{"glibc", "systemd", "rpm", "kernel-core"}, pool_->name_of(id));
    });
}

std::vector<Package> Catalogue::unoffered() const {
    pool_->index();
    const KernelPackages kernels(*pool_);
    std::vector<Package> packages;
    for (const Id id : pool_->installed()) {
        const auto versions = pool_->named(pool_->name_of(id));
        const bool is_offered =
            std::any_of(versions.begin(), versions.end(), [&](Id other) { return !pool_->is_installed(other); });
        if (!is_offered && !kernels.belongs_to_installed(id)) packages.push_back(pool_->package_of(id));
    }
    return packages;
}

KernelRelease Catalogue::latest_kernel(const KernelRelease& current, const Strings& lifted_holds) {
    pool_->index();
    return KernelPackages(*pool_).latest(current, Policy(*pool_, lifted_holds));
}

Solution Catalogue::solve(const PackageNeeds& needs) {
    pool_->index();
    return solve_needs(*pool_, needs);
}

std::optional<IndexFile> find_index(const fs::path& repomd, const std::string& type) {
    const OwnedPool pool(pool_create(), pool_free);
    auto* repo = repo_create(pool.get(), "repomd");
    if (repo_add_repomdxml(repo, open_stream(repomd).get(), 0) != 0) return std::nullopt;
    Dataiterator search;
    dataiterator_init(&search, pool.get(), repo, SOLVID_META, REPOSITORY_REPOMD_TYPE, type.c_str(), SEARCH_STRING);
    const OwnedSearch owner(&search, dataiterator_free);
    dataiterator_prepend_keyname(&search, REPOSITORY_REPOMD);
    if (dataiterator_step(&search) == 0) return std::nullopt;
    dataiterator_setpos_parent(&search);
    const char* location = pool_lookup_str(pool.get(), SOLVID_POS, REPOSITORY_REPOMD_LOCATION);
    if (location == nullptr) return std::nullopt;
    IndexFile index{location, {}};
    Id algorithm = 0;
    if (const char* hex = pool_lookup_checksum(pool.get(), SOLVID_POS, REPOSITORY_REPOMD_CHECKSUM, &algorithm)) {
        index.checksum = {solv_chksum_type2str(algorithm), hex};
    }
    return index;
}

}  // namespace imagebake
