#include "packages/supplier.h"

#include <fmt/core.h>

#include <future>

#include "core/interrupt.h"
#include "host/archive.h"
#include "host/digest.h"
#include "host/log.h"
#include "packages/openpgp.h"

namespace imagebake {
namespace {

constexpr int local_priority = 1000;
constexpr auto package_limit = 2 * gib;

/// Calls `work(0)` to `work(count - 1)` on a few threads, and `tick` on this one meanwhile.
void in_parallel(std::size_t count, const std::function<void(std::size_t)>& work, const std::function<void()>& tick) {
    std::atomic<std::size_t> next{0};
    std::vector<std::future<void>> workers(std::min<std::size_t>(count, 4));
    for (auto& worker : workers) {
        worker = std::async(std::launch::async, [&] {
            for (auto index = next++; index < count; index = next++) work(index);
        });
    }
    for (auto& worker : workers) {
        while (worker.wait_for(std::chrono::milliseconds(100)) != std::future_status::ready) tick();
        worker.get();
    }
}

RepositorySpec spec_of_flag(const std::string& flag) {
    const bool is_url = has(flag, "://") || flag.starts_with("file:");
    const auto parts = is_url ? words(flag) : Strings{url_under("file:///", fs::absolute(flag).string().substr(1))};
    RepositorySpec spec{.url = parts.at(0),
                        .suite = parts.size() > 1 ? parts[1] : "",
                        .components = parts.size() > 2 ? Strings(parts.begin() + 2, parts.end()) : Strings()};
    spec.why = {.where = "--repo", .author = Author::user};
    return spec;
}

}  // namespace

Supplier::Supplier(const PackageOptions& options, const Profile& profile, const GuestReader& guest,
                   const PackageDatabase& database, const Settings& os_release, const Scratch& scratch)
    : options_(options),
      manager_(package_manager(database.format)),
      codename_(value_of(os_release, "VERSION_CODENAME")),
      scratch_(scratch),
      catalogue_(database),
      fetcher_(guest, scratch, options.offline) {
    const auto image = manager_.read_repositories(guest, os_release, catalogue_.native_arch());
    keys_ = image.keys;
    for (const auto& key : catalogue_.keys()) append(keys_, split_keys(key));
    // A mirror of the image's own archive, given with --repo, is signed by the keys that the image names for that
    // archive.
    for (const auto& repository : image.enabled) {
        append(keys_, repository.keys);
        key_urls_.insert(repository.key_urls.begin(), repository.key_urls.end());
    }
    const auto image_keys = keys_;

    auto specs = profile.repositories;
    for (const auto& flag : options.repositories) specs.push_back(spec_of_flag(flag));
    for (const auto& spec : specs) {
        if (!spec.only_on.empty() && spec.only_on != value_of(os_release, "ID")) continue;
        const bool is_users = spec.why.speaks_for_host();
        const auto url = expand_dnf_variables(spec.url, image.variables);
        Repository repository{.name = shown_url(url),
                              .from_image = !is_users,
                              .urls = {url},
                              .mirror_list = "",
                              .suite = spec.suite,
                              .components = spec.components,
                              .keys = image_keys,
                              .key_urls = {},
                              .signed_metadata = spec.signed_metadata};
        for (const auto& file : spec.keys) {
            const auto keys = split_keys(read_named_file(file, "the key", 16 * mib));
            if (keys.empty()) throw bad_input(file.string() + " holds no OpenPGP public key");
            append(repository.keys, keys);
            append(keys_, keys);
        }
        if (is_users) fetcher_.http().trust(url);
        if (is_users || options.image_repositories) (spec.fallback ? fallbacks_ : repositories_).push_back(repository);
    }
    if (options.image_repositories) append(repositories_, image.enabled);
}

std::vector<fs::path> Supplier::local_files() const {
    std::vector<fs::path> files;
    for (const auto& directory : options_.directories) {
        for (const auto& entry : fs::recursive_directory_iterator(directory)) {
            const auto name = entry.path().filename().string();
            const bool fits = name.ends_with(manager_.file_suffix());
            if (fits && !name.ends_with(".src.rpm") && !name.starts_with('.') && entry.is_regular_file())
                files.push_back(entry);
        }
    }
    std::sort(files.begin(), files.end());
    return files;
}

void Supplier::add_file(const fs::path& file, const std::string& source) {
    catalogue_.add_package(origins_.size(), file, {local_priority});
    origins_.emplace_back(LocalFile{file, source});
}

Strings Supplier::remote_keys(const std::string& url) {
    if (!lower(url).starts_with("https://")) return {};
    return split_keys(fetcher_.text({.url = url, .from_image = true, .transport = Transport::tls_only}));
}

void Supplier::add_repositories(const std::vector<Repository>& repositories) {
    std::vector<Indexes> fetched(repositories.size());
    std::vector<Strings> keys(repositories.size());
    Strings failures(repositories.size());
    const auto guarded = [&](std::size_t i, const std::function<void()>& work) {
        try {
            work();
        } catch (const Error& error) {
            stop_if_hopeless(error);
            failures[i] = fmt::format("repository {} cannot be used: {}", repositories[i].name, error.message());
        }
    };
    const auto fetch_one = [&](std::size_t i) {
        auto repository = repositories[i];
        for (const auto& url : repository.key_urls) append(keys[i], remote_keys(url));
        append(repository.keys, keys[i]);
        const Mirror mirror{.repository = repository,
                            .trusted_keys = keys_,
                            .arch = catalogue_.native_arch(),
                            .codename = codename_,
                            .allow_unsigned = options_.allow_unsigned,
                            .fetcher = fetcher_,
                            .scratch = scratch_};
        fetched[i] = read_first_mirror(mirror, [&](const Mirror& one) { return manager_.read_indexes(one); });
    };
    in_parallel(
        repositories.size(), [&](std::size_t i) { guarded(i, [&] { fetch_one(i); }); }, [] {});

    const auto plain = scratch_.fresh("list");
    for (std::size_t i = 0; i < repositories.size(); ++i) {
        append(keys_, keys[i]);
        auto rules = repositories[i].rules;
        if (fetched[i].last_resort) rules.priority = -local_priority;
        origins_.emplace_back(fetched[i].mirrors);
        guarded(i, [&] {
            for (const auto& list : fetched[i].lists) {
                decompress(list, plain, 2 * gib);
                catalogue_.add_index(origins_.size() - 1, plain, rules);
            }
        });
        if (!failures[i].empty()) unusable_.push_back(failures[i]);
    }
    fs::remove(plain);
}

Solution Supplier::attempt(const std::vector<PackageRequest>& requests) {
    auto solution = catalogue_.solve(requests);
    for (auto& install : solution.install) {
        const auto& origin = origins_.at(install.origin);
        if (const auto* local = std::get_if<LocalFile>(&origin)) {
            install.file = local->path;
            install.source = local->source;
            install.download_size = fs::file_size(local->path);
            continue;
        }
        auto address = std::get<Mirrors>(origin).at(0);
        if (contains(split(install.location, '/'), "..") && address.is_file())
            throw unmet(install.package.name + " lies outside its repository: " + install.location);
        address.url = url_under(address.url, install.location);
        install.source = address.shown();
    }
    return solution;
}

Error Supplier::unsolved(const Solution& solution, const std::vector<PackageRequest>& requests) const {
    Strings text =
        texts(requests, [](const auto& request) { return fmt::format("{}: {}", request.name, request.reason); });
    append(text, texts(solution.problems, [](const auto& problem) { return "but " + problem; }));
    append(text, unusable_);
    auto hint = "on an instance of this image, run\n  " +
                replace_all(manager_.download_commands(requests), "\n", "\n  ") +
                "\nthen pass that directory with --packages, or name a repository with --repo";
    if (solution.wants_kernel)
        hint = "that would take a new kernel, which imagebake never adds. Upgrade the image first, then bake it";
    return unmet("cannot install what the image needs:\n" + join(text, "\n"), hint);
}

Transaction Supplier::solve(const std::vector<PackageRequest>& requests) {
    if (options_.lock) return solve_locked(*options_.lock, requests);
    for (const auto& file : local_files()) add_file(file, file.filename());
    auto solution = attempt(requests);
    // A package that merely provides a wanted name will do only if no repository has the real one.
    if (!solution.problems.empty() || solution.has_substitutes) {
        add_repositories(repositories_);
        solution = attempt(requests);
    }
    // Most fallbacks are absent at any one time, which is worth a word only if nothing helped.
    const auto worth_a_warning = unusable_;
    if (!solution.problems.empty()) {
        add_repositories(fallbacks_);
        solution = attempt(requests);
    }
    if (!solution.problems.empty()) throw unsolved(solution, requests);
    for (const auto& reason : worth_a_warning) log::warn({reason});
    return solution.install;
}

Transaction Supplier::solve_locked(const Lock& lock, std::vector<PackageRequest> requests) {
    const auto unfit = [](const std::string& what) {
        return unmet("the lock file no longer fits: " + what, "write it again with --write-lock");
    };
    const auto installed = catalogue_.installed();
    auto pins = lock.pins;
    std::erase_if(pins, [&](const auto& pin) { return contains(installed, pin.package); });
    std::map<std::string, fs::path> local;
    for (const auto& file : pins.empty() ? std::vector<fs::path>() : local_files()) local[hash_file(file)] = file;

    std::vector<fs::path> files(pins.size());
    const auto fetch_one = [&](std::size_t i) {
        const auto& pin = pins[i];
        const auto sources = has(pin.source, ":/") ? Mirrors{Address::from_shown(pin.source)} : Mirrors();
        const auto fetch = [&] { return fetcher_.file(sources, {"sha256", pin.sha256}, package_limit); };
        files[i] = local.contains(pin.sha256)
                       ? local.at(pin.sha256)
                       : with_context("cannot get the locked " + pin.package.str(),
                                      "supply it with --packages, or copy the cache of the machine that wrote the lock",
                                      fetch);
    };
    in_parallel(pins.size(), fetch_one, [] {});
    for (std::size_t i = 0; i < pins.size(); ++i) {
        add_file(files[i], pins[i].source);
        const auto& package = pins[i].package;
        requests.push_back({package.str(), "", fmt::format("{}.{} = {}", package.name, package.arch, package.version)});
    }
    const auto solution = attempt(requests);
    if (!solution.problems.empty()) throw unfit(join(solution.problems, "; "));
    for (const auto& pin : pins) {
        const auto is_pinned = [&](const Install& install) { return install.package == pin.package; };
        if (std::none_of(solution.install.begin(), solution.install.end(), is_pinned))
            throw unfit(pin.package.str() + " would not be installed");
    }
    return solution.install;
}

void Supplier::fetch(Transaction& transaction) {
    std::uint64_t total = 0;
    for (const auto& install : transaction) total += install.file.empty() ? install.download_size : 0;
    const auto before = fetcher_.http().received();
    const auto fetch_one = [&](std::size_t i) {
        auto& install = transaction[i];
        if (!install.file.empty()) return;
        auto addresses = std::get<Mirrors>(origins_.at(install.origin));
        for (auto& address : addresses) address.url = url_under(address.url, install.location);
        install.file = with_context("cannot get " + install.package.str(),
                                    "try again, or supply it with --packages or another --repo",
                                    [&] { return fetcher_.file(addresses, install.checksum, package_limit); });
    };
    in_parallel(transaction.size(), fetch_one, [&] { log::progress(fetcher_.http().received() - before, total); });
    verify(transaction);
}

Strings Supplier::add_remote_keys() {
    Strings failures;
    for (const auto& url : std::exchange(key_urls_, {})) {
        try {
            append(keys_, remote_keys(url));
        } catch (const Error& error) {
            stop_if_hopeless(error);
            failures.push_back(error.message());
        }
    }
    return failures;
}

void Supplier::verify(const Transaction& transaction) {
    std::vector<Problem> problems;
    Strings key_failures;
    for (const auto& install : transaction) {
        auto verdict = manager_.verify(install.file, keys_);
        // A package from a lock or a directory has come without its repository, and so without that one's keys.
        if (verdict.signature == Signature::unknown_key && !options_.allow_unsigned && !key_urls_.empty()) {
            key_failures = add_remote_keys();
            verdict = manager_.verify(install.file, keys_);
        }
        const auto* const waiver =
            "supply a package that the image's keys have signed, add its key under 'repositories:', or pass "
            "--allow-unsigned";
        if (verdict.signature == Signature::bad) {
            problems.push_back({fmt::format("{} is damaged or has been changed ({})", install.source, verdict.detail),
                                "fetch it again"});
        } else if (verdict.signature == Signature::missing && !options_.allow_unsigned) {
            problems.push_back({install.source + " is not signed", waiver});
        } else if (verdict.signature == Signature::unknown_key && !options_.allow_unsigned) {
            problems.push_back({fmt::format("{} is signed by a key that the image does not trust ({})", install.source,
                                            verdict.detail),
                                waiver});
        }
    }
    if (problems.empty()) return;
    for (const auto& failure : key_failures) problems.push_back({"cannot get the key " + failure});
    throw Error(ExitStatus::unmet, problems);
}

Lock Supplier::pin(const Transaction& transaction) {
    if (options_.lock) return *options_.lock;
    Lock lock;
    for (const auto& install : transaction) {
        lock.pins.push_back({install.package, install.source, hash_file(install.file)});
        fetcher_.keep(install.file, {"sha256", lock.pins.back().sha256});
    }
    return lock;
}

}  // namespace imagebake
