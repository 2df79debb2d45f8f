#include "packages/catalogue.h"

#include <fmt/core.h>

#include <map>
#include <span>

#include "core/error.h"
#include "core/settings.h"
#include "packages/rpm/librpm.h"

// libsolv has a member of this name, which C++20 has made a keyword.
#pragma GCC diagnostic push
#if defined(__clang__)
#pragma clang diagnostic ignored "-Wkeyword-macro"
#endif
#define requires requirements
extern "C" {
#include <solv/chksum.h>
#include <solv/evr.h>
#include <solv/pool.h>
#include <solv/poolarch.h>
#include <solv/repo.h>
#include <solv/repo_deb.h>
#include <solv/repo_repomdxml.h>
#include <solv/repo_rpmdb.h>
#include <solv/repo_rpmmd.h>
#include <solv/selection.h>
#include <solv/solver.h>
}
#undef requires
#pragma GCC diagnostic pop

namespace imagebake {
namespace {

class IdQueue {
public:
    IdQueue() { queue_init(&queue_); }
    IdQueue(const IdQueue&) = delete;
    IdQueue& operator=(const IdQueue&) = delete;
    ~IdQueue() { queue_free(&queue_); }

    Queue* get() { return &queue_; }
    [[nodiscard]] std::vector<Id> ids() const { return {queue_.elements, queue_.elements + queue_.count}; }

private:
    Queue queue_{};
};

using Stream = std::unique_ptr<FILE, int (*)(FILE*)>;

Stream open_stream(const fs::path& file) {
    Stream stream(fopen(file.c_str(), "rbe"), fclose);
    if (!stream) throw system_failure("cannot read " + file.string());
    return stream;
}

std::vector<Id> members(const Repo* repo) {
    std::vector<Id> ids;
    for (Id id = repo->start; id < repo->end; ++id) {
        if (pool_id2solvable(repo->pool, id)->repo == repo) ids.push_back(id);
    }
    return ids;
}

Package package_of(Pool* pool, Id id) {
    const auto* solvable = pool_id2solvable(pool, id);
    const std::string version = pool_id2str(pool, solvable->evr);
    return {.name = pool_id2str(pool, solvable->name),
            .version = version.starts_with("0:") ? version.substr(2) : version,
            .arch = pool_id2str(pool, solvable->arch)};
}

std::vector<Id> relations(Pool* pool, Id id, Id kind, Id marker = 0) {
    IdQueue found;
    solvable_lookup_deparray(pool_id2solvable(pool, id), kind, found.get(), marker);
    return found.ids();
}

std::vector<Id> providers(Pool* pool, Id relation) {
    std::vector<Id> ids;
    for (const Id* id = pool_whatprovides_ptr(pool, relation); *id != 0; ++id) ids.push_back(*id);
    return ids;
}

/// dnf's globs may cover a version too, which libsolv's selections do not allow.
bool matches_any(const Strings& globs, const Package& package) {
    const auto plain = package.name + "-" + package.version.substr(package.version.find(':') + 1);
    const Strings spellings{package.name, package.name + "." + package.arch, plain.substr(0, plain.rfind('-')),
                            plain,        plain + "." + package.arch,        package.str()};
    return std::any_of(globs.begin(), globs.end(), [&](const auto& glob) {
        return std::any_of(spellings.begin(), spellings.end(),
                           [&](const auto& text) { return glob_matches(glob, text); });
    });
}

struct Selection {
    std::vector<Id> ids;
    Match match;
};

/// Packages of that name, or else those that provide it.
Selection select_packages(Pool* pool, const std::string& spec, int more_flags = 0) {
    for (const auto& [flags, match] :
         {std::pair{SELECTION_NAME | SELECTION_CANON, Match::named}, {SELECTION_PROVIDES, Match::provided}}) {
        IdQueue selection;
        IdQueue found;
        selection_make(pool, selection.get(), spec.c_str(), flags | more_flags | SELECTION_DOTARCH | SELECTION_REL);
        selection_solvables(pool, selection.get(), found.get());
        if (!found.ids().empty()) return {found.ids(), match};
    }
    return {{}, Match::none};
}

/// What libsolv does differently for each format.
struct Dialect {
    int distribution_type;
    Id (*add_package)(Repo*, const char*, int);
    int (*add_index)(Repo*, FILE*);
};

Dialect dialect_of(PackageFormat format) {
    if (format == PackageFormat::rpm) {
        return {.distribution_type = DISTTYPE_RPM,
                .add_package = repo_add_rpm,
                .add_index = [](Repo* repo, FILE* file) { return repo_add_rpmmd(repo, file, nullptr, 0); }};
    }
    return {.distribution_type = DISTTYPE_DEB, .add_package = repo_add_deb, .add_index = [](Repo* repo, FILE* file) {
                return repo_add_debpackages(repo, file, 0);
            }};
}

}  // namespace

/// One attempt to solve a set of requests.
class Catalogue::Goal {
public:
    Goal(const Catalogue& catalogue, const std::vector<PackageRequest>& requests, bool allow_kernel)
        : catalogue_(catalogue), pool_(catalogue.pool_.get()), solver_(solver_create(pool_), solver_free) {
        // kernel-devel calls itself an installonlypkg(kernel) too, but only what `kernels` finds can boot.
        for (const auto* mark : {"installonlypkg(kernel)", "installonlypkg(kernel-module)"}) {
            for (const Id id : select(mark)) coexisting_.insert(id);
        }
        for (const auto& request : requests) ask_for(request);
        for (const Id id : kernels()) {
            coexisting_.insert(id);
            if (!allow_kernel && !is_installed(id)) queue_push2(jobs_.get(), SOLVER_LOCK | SOLVER_SOLVABLE, id);
        }
        for (const Id id : coexisting_) queue_push2(jobs_.get(), SOLVER_MULTIVERSION | SOLVER_SOLVABLE, id);
        for (const auto& name : catalogue.held_)
            queue_push2(jobs_.get(), SOLVER_LOCK | SOLVER_SOLVABLE_NAME, pool_str2id(pool_, name.c_str(), 1));
        solver_set_flag(solver_.get(), SOLVER_FLAG_IGNORE_RECOMMENDED, 1);
        solver_set_flag(solver_.get(), SOLVER_FLAG_FOCUS_INSTALLED, 1);
        solver_set_flag(solver_.get(), SOLVER_FLAG_ALLOW_VENDORCHANGE, 1);
    }

    Solution solve() {
        const int count = solver_solve(solver_.get(), jobs_.get());
        for (Id problem = 1; problem <= count; ++problem)
            problems_.emplace_back(solver_problem2str(solver_.get(), problem));
        if (!problems_.empty()) return {{}, problems_};

        const std::unique_ptr<::Transaction, void (*)(::Transaction*)> transaction(
            solver_create_transaction(solver_.get()), transaction_free);
        transaction_order(transaction.get(), 0);
        std::vector<Id> chosen(transaction->steps.elements, transaction->steps.elements + transaction->steps.count);
        std::erase_if(chosen, [&](Id id) { return is_installed(id); });
        Solution solution{.has_substitutes = has_substitutes_};
        for (const Id id : chosen) {
            auto install = install_of(id, chosen);
            if (const Id old = transaction_obs_pkg(transaction.get(), id); old != 0 && !install.coexists)
                install.replaces = package_of(pool_, old);
            solution.install.push_back(install);
        }
        return solution;
    }

private:
    [[nodiscard]] bool is_installed(Id id) const { return pool_id2solvable(pool_, id)->repo == pool_->installed; }

    [[nodiscard]] std::vector<Id> select(const std::string& spec) const { return select_packages(pool_, spec).ids; }

    [[nodiscard]] std::vector<Id> kernels() const {
        auto ids = select("kernel-uname-r");
        if (catalogue_.format_ == PackageFormat::rpm) return ids;
        for (const auto& source : catalogue_.sources_) {
            for (const Id id : members(source.repo)) {
                const std::string_view name = pool_id2str(pool_, pool_id2solvable(pool_, id)->name);
                if (name.starts_with("linux-image-") && !has(name, "-dbg")) ids.push_back(id);
            }
        }
        return ids;
    }

    void install_one_of(const std::vector<Id>& candidates, const std::string& reason, Id flags) {
        IdQueue choice;
        for (const Id id : candidates) {
            queue_push(choice.get(), id);
            if (!reason.empty()) reasons_.emplace(id, reason);
        }
        queue_push2(jobs_.get(), SOLVER_INSTALL | SOLVER_SOLVABLE_ONE_OF | flags,
                    pool_queuetowhatprovides(pool_, choice.get()));
    }

    /// Only those of the same build as one of `others`, if there are any.
    [[nodiscard]] std::vector<Id> preferring_builds(std::vector<Id> ids, const std::vector<Id>& others) const {
        const auto versions = texts(others, [&](Id id) { return package_of(pool_, id).version; });
        const auto same_build = [&](Id id) { return contains(versions, package_of(pool_, id).version); };
        if (std::any_of(ids.begin(), ids.end(), same_build)) std::erase_if(ids, std::not_fn(same_build));
        return ids;
    }

    void ask_for(const PackageRequest& request) {
        const auto selection = select_packages(pool_, request.provides.empty() ? request.name : request.provides);
        auto candidates = selection.ids;
        if (candidates.empty()) {
            problems_.push_back("nothing offers " + request.name);
            return;
        }
        // Headers and modules are of use only for a kernel that the image has.
        if (coexisting_.contains(candidates[0])) {
            auto present = kernels();
            std::erase_if(present, [&](Id id) { return !is_installed(id); });
            candidates = preferring_builds(candidates, present);
        }
        if (request.provides.empty() && selection.match == Match::provided) has_substitutes_ = true;
        for (const Id id : candidates) requested_.emplace(id, request.name);
        install_one_of(candidates, request.reason, 0);
        const auto companions = request.companion.empty() ? std::vector<Id>() : select(request.companion);
        if (companions.empty() ||
            std::any_of(companions.begin(), companions.end(), [&](Id id) { return is_installed(id); }))
            return;
        install_one_of(preferring_builds(companions, candidates), "so that later kernel updates keep the modules",
                       SOLVER_WEAK);
    }

    [[nodiscard]] bool needs(Id id, Id other, Id marker) const {
        const auto all = relations(pool_, id, SOLVABLE_REQUIRES, marker);
        return id != other && std::any_of(all.begin(), all.end(), [&](Id relation) {
                   return relation != SOLVABLE_PREREQMARKER && contains(providers(pool_, relation), other);
               });
    }

    [[nodiscard]] Install install_of(Id id, const std::vector<Id>& chosen) const {
        auto* solvable = pool_id2solvable(pool_, id);
        Install install{package_of(pool_, id)};
        for (const auto& source : catalogue_.sources_) {
            if (source.repo == solvable->repo) install.origin = source.origin;
        }
        if (const char* location = solvable_lookup_location(solvable, nullptr)) install.location = location;
        Id algorithm = 0;
        if (const char* hex = solvable_lookup_checksum(solvable, SOLVABLE_CHECKSUM, &algorithm))
            install.checksum = {solv_chksum_type2str(algorithm), hex};
        install.download_size = solvable_lookup_num(solvable, SOLVABLE_DOWNLOADSIZE, 0);
        install.installed_size = solvable_lookup_num(solvable, SOLVABLE_INSTALLSIZE, 0);
        install.coexists = coexisting_.contains(id);
        // No index says what a script does. These are the packages whose scripts run dracut or update-initramfs.
        install.rebuilds_initramfs =
            glob_matches("kernel*-modules", install.package.name) || install.package.name.starts_with("linux-modules-");
        install.needs_earlier =
            std::any_of(chosen.begin(), chosen.end(), [&](Id other) { return needs(id, other, 1); });
        const auto user = std::find_if(chosen.begin(), chosen.end(), [&](Id other) { return needs(other, id, 0); });
        install.reason = user != chosen.end() ? "needed by " + package_of(pool_, *user).name : "a dependency";
        if (reasons_.contains(id)) install.reason = reasons_.at(id);
        if (requested_.contains(id)) install.request = requested_.at(id);
        return install;
    }

    const Catalogue& catalogue_;
    Pool* pool_;
    std::unique_ptr<Solver, void (*)(Solver*)> solver_;
    IdQueue jobs_;
    std::set<Id> coexisting_;
    std::map<Id, std::string> reasons_;
    std::map<Id, std::string> requested_;
    Strings problems_;
    bool has_substitutes_ = false;
};

Catalogue::Catalogue(const PackageDatabase& database) : format_(database.format), pool_(pool_create(), pool_free) {
    auto* pool = pool_.get();
    const bool rpm = format_ == PackageFormat::rpm;
    pool_setdisttype(pool, dialect_of(format_).distribution_type);
    pool_set_flag(pool, POOL_FLAG_OBSOLETEUSESCOLORS, 0);
    pool_set_installed(pool, repo_create(pool, "installed"));
    rpm ? read_rpm_packages(database.file) : read_deb_packages(database.file);

    native_arch_ = rpm ? name_of(database.arch) : debian_name_of(database.arch);
    for (const auto& package : installed()) {
        if (package.arch == "x86_64_v2") native_arch_ = package.arch;
    }
    // Other vendors' x86_64 packages run on such an image too, but its own come first.
    pool_setarchpolicy(pool, native_arch_ == "x86_64_v2" ? "x86_64_v2:x86_64" : native_arch_.c_str());
    pool_createwhatprovides(pool);
}

void Catalogue::read_rpm_packages(const fs::path& database) {
    const std::unique_ptr<void, void* (*)(void*)> state(rpm_state_create(pool_.get(), nullptr), rpm_state_free);
    keys_ = read_rpm_database(database, [&](void* header) {
        repo_add_rpm_handle(pool_->installed, rpm_byrpmh(state.get(), static_cast<headerToken_s*>(header)),
                            REPO_REUSE_REPODATA | REPO_NO_INTERNALIZE);
    });
    repo_internalize(pool_->installed);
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
        if (status[0] == "hold") held_.push_back(value_of(paragraph, "package"));
        for (const auto* key : {"Package", "Version", "Architecture", "Multi-Arch", "Provides", "Depends",
                                "Pre-Depends", "Conflicts", "Breaks"}) {
            if (paragraph.contains(lower(key)))
                present += fmt::format("{}: {}\n", key, replace_all(paragraph.at(lower(key)), "\n", " "));
        }
        present += "\n";
    }
    if (!present.empty())
        repo_add_debpackages(pool_->installed, Stream(fmemopen(present.data(), present.size(), "r"), fclose).get(), 0);
}

std::vector<Package> Catalogue::installed() const {
    std::vector<Package> packages;
    for (const Id id : members(pool_->installed)) packages.push_back(package_of(pool_.get(), id));
    std::sort(packages.begin(), packages.end());
    return packages;
}

Match Catalogue::find_installed(const std::string& spec) const {
    auto* pool = pool_.get();
    if (const auto match = select_packages(pool, spec, SELECTION_INSTALLED_ONLY).match; match != Match::none)
        return match;
    // For a .deb libsolv reads only name_version, and profiles may say name-version.
    for (auto dash = spec.find('-'); dash != std::string::npos; dash = spec.find('-', dash + 1)) {
        const auto selection = select_packages(pool, spec.substr(0, dash), SELECTION_INSTALLED_ONLY);
        const auto has_version = [&](Id id) {
            return pool_evrcmp_str(pool, package_of(pool, id).version.c_str(), spec.substr(dash + 1).c_str(),
                                   EVRCMP_MATCH) == 0;
        };
        if (selection.match == Match::named && dash + 1 < spec.size() &&
            std::any_of(selection.ids.begin(), selection.ids.end(), has_version))
            return Match::named;
    }
    return Match::none;
}

std::map<Package, SourcePackage> Catalogue::sources() const {
    std::map<Package, SourcePackage> all;
    for (const Id id : members(pool_->installed)) {
        const auto package = package_of(pool_.get(), id);
        // libsolv stores only what differs from the package's own.
        const auto field = [&](Id key, const std::string& otherwise) -> std::string {
            const char* text = solvable_lookup_str(pool_id2solvable(pool_.get(), id), key);
            return text == nullptr ? otherwise : text;
        };
        all[package] = {field(SOLVABLE_SOURCENAME, package.name), field(SOLVABLE_SOURCEEVR, package.version)};
    }
    for (const auto& [package, source] : sources_of_debs_) all[package] = source;
    return all;
}

s_Repo* Catalogue::new_source(std::size_t origin, const SourceRules& rules) {
    auto* repo = repo_create(pool_.get(), "source");
    repo->priority = rules.priority;
    sources_.push_back({repo, origin});
    return repo;
}

void Catalogue::add_package(std::size_t origin, const fs::path& file, const SourceRules& rules) {
    auto* repo = new_source(origin, rules);
    if (dialect_of(format_).add_package(repo, file.c_str(), 0) == 0) {
        throw bad_input(fmt::format("{} is not a whole package: {}", file.string(),
                                    replace_all(pool_errstr(pool_.get()), file.string() + ": ", "")),
                        "fetch it again, or remove it");
    }
}

void Catalogue::add_index(std::size_t origin, const fs::path& file, const SourceRules& rules) {
    auto* repo = new_source(origin, rules);
    const auto stream = open_stream(file);
    if (dialect_of(format_).add_index(repo, stream.get()) != 0) {
        repo_empty(repo, 0);
        throw unmet(fmt::format("its list of packages cannot be read: {}", pool_errstr(pool_.get())));
    }
    if (rules.exclude.empty() && rules.include.empty()) return;
    for (const Id id : members(repo)) {
        const auto package = package_of(pool_.get(), id);
        if (matches_any(rules.exclude, package) || (!rules.include.empty() && !matches_any(rules.include, package)))
            repo_free_solvable(repo, id, 0);
    }
}

Solution Catalogue::solve(const std::vector<PackageRequest>& requests) {
    pool_addfileprovides(pool_.get());
    pool_createwhatprovides(pool_.get());
    auto solution = Goal(*this, requests, false).solve();
    solution.wants_kernel = !solution.problems.empty() && Goal(*this, requests, true).solve().problems.empty();
    return solution;
}

std::optional<IndexFile> find_primary(const fs::path& repomd) {
    const std::unique_ptr<Pool, void (*)(Pool*)> pool(pool_create(), pool_free);
    auto* repo = repo_create(pool.get(), "repomd");
    if (repo_add_repomdxml(repo, open_stream(repomd).get(), 0) != 0) return std::nullopt;
    Dataiterator search;
    dataiterator_init(&search, pool.get(), repo, SOLVID_META, REPOSITORY_REPOMD_TYPE, "primary", SEARCH_STRING);
    const std::unique_ptr<Dataiterator, void (*)(Dataiterator*)> owner(&search, dataiterator_free);
    dataiterator_prepend_keyname(&search, REPOSITORY_REPOMD);
    if (dataiterator_step(&search) == 0) return std::nullopt;
    dataiterator_setpos_parent(&search);
    const char* location = pool_lookup_str(pool.get(), SOLVID_POS, REPOSITORY_REPOMD_LOCATION);
    if (location == nullptr) return std::nullopt;
    IndexFile primary{location, {}};
    Id algorithm = 0;
    if (const char* hex = pool_lookup_checksum(pool.get(), SOLVID_POS, REPOSITORY_REPOMD_CHECKSUM, &algorithm)) {
        primary.checksum = {solv_chksum_type2str(algorithm), hex};
    }
    return primary;
}

}  // namespace imagebake
