// Servers, mirrors, credentials, the cache and locks. signatures_test.cpp has what concerns keys.
#include "packages/fetching.h"

#include <chrono>

#include "host/digest.h"
#include "packages/mirror_list.h"

namespace imagebake {
namespace {

/// It asks for a pause that nobody waits for.
FileServer::Reply lasting_outage() { return {.status = 503, .headers = {{"Retry-After", "3600"}}}; }

FileServer::Reply redirect_to(const std::string& url) { return {.status = 302, .headers = {{"Location", url}}}; }

std::string with_login(const std::string& url) { return replace_all(url, "://", "://user:s3cret@"); }

/// In the shape of Fedora's MirrorManager, which serves EPEL and CentOS Stream.
std::string metalink_of(const std::string& newest_hash, const std::string& older_hash, const Strings& mirrors) {
    const auto element = [](const std::string& url) {
        return fmt::format(
            R"(<url protocol="http" type="http" location="SE" preference="100">{}/repodata/repomd.xml</url>)", url);
    };
    return fmt::format(R"(<?xml version="1.0" encoding="utf-8"?>
<metalink version="3.0" xmlns="http://www.metalinker.org/" type="dynamic" pubdate="Thu, 01 Jan 2026 00:00:00 GMT"
          generator="mirrormanager" xmlns:mm0="http://fedorahosted.org/mirrormanager">
 <files>
  <file name="repomd.xml">
   <mm0:timestamp>1767225600</mm0:timestamp>
   <size>3000</size>
   <verification><hash type="md5">0123</hash><hash type="sha256">{}</hash></verification>
   <mm0:alternates><mm0:alternate>
    <mm0:timestamp>1767139200</mm0:timestamp>
    <verification><hash type="sha256">{}</hash></verification>
   </mm0:alternate></mm0:alternates>
   <resources maxconnections="1">
    <url protocol="rsync" type="rsync" location="SE" preference="100">rsync://a.invalid/repodata/repomd.xml</url>
    {}
   </resources>
  </file>
 </files>
</metalink>
)",
                       newest_hash, older_hash, join(texts(mirrors, element), "\n"));
}

/// Lists for amd64 and all, with one package in each. binary-all is stale if the suite's name says so.
void write_suite(Desk& desk, const std::string& suite, const std::string& fields) {
    const std::string algorithm = suite == "sha512" ? "SHA512" : "SHA256";
    auto release = fmt::format("Suite: {}\nDate: Thu, 01 Jan 2026 00:00:00 UTC\nComponents: main\n{}\n{}:\n", suite,
                               fields, algorithm);
    for (const std::string arch : {"amd64", "all"}) {
        const auto plain = desk.write(
            "Packages",
            fmt::format("Package: {0}-{1}\nVersion: 1\nArchitecture: {1}\nFilename: x.deb\nSize: 1\n\n", suite, arch));
        output_of({"gzip", "--keep", "--force", plain});
        for (const std::string name : {"Packages", "Packages.gz"}) {
            const auto file = plain.parent_path() / name;
            const auto digest = hash_file(file, lower(algorithm));
            release += fmt::format(" {} {} main/binary-{}/{}\n", digest, fs::file_size(file), arch, name);
            const auto served_as = suite == "hashed" ? fmt::format("by-hash/{}/{}", algorithm, digest) : name;
            desk.write(fmt::format("dists/{}/main/binary-{}/{}", suite, arch, served_as),
                       read_file(file).value() + (suite.ends_with("stale") && arch == "all" ? "\n" : ""));
        }
    }
    desk.write("dists/" + suite + "/Release", release);
}

}  // namespace

TEST_CASE("a metalink is read as XML", "[fetching]") {
    const auto usual = parse_mirror_list(metalink_of("AB", "cd", {"https://a/os", "file:///etc", "http://b/os"}));
    CHECK(usual.urls == Strings{"https://a/os/", "http://b/os/"});
    CHECK(usual.index_hashes == Strings{"ab", "cd"});

    const auto unusual = parse_mirror_list(
        "\xef\xbb\xbf"
        R"(<!-- <url>https://in-a-comment/</url> -->
        <m:metalink xmlns:m="http://www.metalinker.org/"><m:publisher><m:url>https://publisher/</m:url></m:publisher><m:files>
        <m:file name="other"><m:hash type="sha256">00</m:hash><m:url>https://other/</m:url></m:file>
        <m:file name='repomd.xml'><m:verification><m:hash note='a>b' type='sha256'> ab<!-- -->cd </m:hash></m:verification>
        <m:resources><m:url>https://a/&#x7e;x/repodata/repomd.xml?b=1&amp;c=2</m:url>
        <m:url><![CDATA[https://b/repodata/repomd.xml?d&e]]></m:url></m:resources></m:file></m:files></m:metalink>)");
    CHECK(unusual.urls == Strings{"https://a/~x/?b=1&c=2", "https://b/?d&e"});
    CHECK(unusual.index_hashes == Strings{"abcd"});

    CHECK(parse_mirror_list("<metalink><!-- no such repository: try\nhttps://a/\n --></metalink>").urls.empty());
    CHECK_HAS(error_of([] { return parse_mirror_list(metalink_of("ab", "cd", {}).substr(0, 400)); }), "not a metalink");
    CHECK(parse_mirror_list("# no <metalink>\nhttp://a/\tpriority:1\nfile:///etc\n").urls == Strings{"http://a/"});
}

TEST_CASE_METHOD(RpmFetching, "a mirror counts only with an index that the metalink names", "[fetching]") {
    make_repository("current", vendor);
    add_rpm("stale", {.name = "tool"}, &vendor);
    index("stale");
    const auto current = hash_file(at("current/repodata/repomd.xml"));
    give_repo_file("metalink=" + url("metalink?arch=$basearch"));

    write("metalink", metalink_of(current, "00", {url("stale"), url("current")}));
    CHECK(gets("tool") == "lib tool");
    write("metalink", metalink_of("00", current, {url("stale"), url("current")}));
    CHECK(gets("tool") == "lib tool");
    write("metalink", metalink_of(current, "00", {url("stale")}));
    CHECK_HAS(refusal("tool"), "it is not the one that the metalink names");
    write("metalink", "<html><body>Log in to this network</body></html>");
    CHECK_HAS(refusal("tool"), url("metalink") + ": it is not a metalink");
}

TEST_CASE_METHOD(RpmFetching, "a mirror list is followed past mirrors that fail", "[fetching]") {
    make_repository("one/x86_64", vendor);
    fs::copy(at("one"), at("two"), fs::copy_options::recursive);
    write("one/x86_64/lib-1-1.noarch.rpm", "changed");
    server.answer("/down/", {.status = 503});
    // AlmaLinux's lists leave $basearch to the client.
    write("mirrors",
          fmt::format("# a comment\n{0}/down/\n{0}/gone/\n{0}/one/$basearch/\n{0}/two/$basearch/\n", server.url()));
    guest.file("/etc/dnf/vars/server", server.url() + "\n");
    give_repo_file("mirrorlist=$server/mirrors\n[off]\nenabled=0\nbaseurl=$server/disabled\n");

    CHECK(gets("tool") == "lib tool");
    const auto asked = paths_asked_of(server);
    CHECK(std::count(asked.begin(), asked.end(), "/down/repodata/repomd.xml") == 1);
    CHECK(contains(asked, "/two/x86_64/lib-1-1.noarch.rpm"));
    CHECK_FALSE(contains(asked, "/two/x86_64/tool-1-1.noarch.rpm"));
    CHECK_FALSE(has(join(asked), "disabled"));
}

TEST_CASE_METHOD(RpmFetching, "a lock gives the same packages later, and offline", "[fetching]") {
    make_repository("repo", vendor);
    give_repo_file("baseurl=" + url("repo"));
    const auto lock = Lock::parse(lock_for("tool").text(), "lock");
    options.offline = true;
    server.take_requests();
    CHECK(gets("tool") == "lib tool");
    options.lock = lock;
    CHECK(gets("tool") == "lib tool");

    std::erase_if(options.lock.value().pins, [](const Lock::Pin& pin) { return pin.package.name == "lib"; });
    CHECK_HAS(refusal("tool"), "the lock file no longer fits");
    options.lock = lock;
    forget_downloads();
    CHECK_HAS(refusal("tool"), "it is not in the cache, and --offline forbids fetching it");
    CHECK(server.take_requests().empty());

    options.offline = false;
    add_rpm("repo", {.name = "tool", .version = "2"}, &vendor);
    index("repo");
    CHECK(gets("tool") == "lib tool");
    const auto asked = paths_asked_of(server);
    CHECK(std::set(asked.begin(), asked.end()) ==
          std::set<std::string>{"/repo/lib-1-1.noarch.rpm", "/repo/tool-1-1.noarch.rpm"});

    forget_downloads();
    fs::copy_file(at("repo/tool-2-1.noarch.rpm"), at("repo/tool-1-1.noarch.rpm"), fs::copy_options::overwrite_existing);
    CHECK_HAS(refusal("tool"), "its checksum is not the expected one");
}

TEST_CASE_METHOD(DebFetching, "a package is downloaded once, and again if the cache is damaged", "[fetching]") {
    make_repository("tool");
    options = {.repositories = {url("tool")}, .allow_unsigned = true};
    const auto downloads = [&] {
        CHECK(gets("tool") == "tool");
        return contains(paths_asked_of(server), "/tool/tool_1_all.deb");
    };
    variables.set("XDG_CACHE_HOME", at("cache"));
    CHECK(downloads());
    CHECK_FALSE(downloads());
    for (const auto& entry : fs::directory_iterator(at("cache/imagebake/downloads"))) write_file(entry, "damaged");
    CHECK(downloads());
}

TEST_CASE_METHOD(DebFetching, "a server that misbehaves gives a clear error, with no secret in it", "[fetching]") {
    make_repository("tool");
    options = {.repositories = {with_login(url("tool"))}, .allow_unsigned = true};
    const auto check = [&](const std::string& path, const FileServer::Reply& reply, const char* status,
                           const char* reason) {
        forget_downloads();
        server.answer(path, reply);
        const auto message = refusal("tool");
        CHECK_HAS(message, status);
        CHECK_HAS(message, reason);
        CHECK_FALSE(has(message, "s3cret"));
    };
    check(".deb", {.body = "changed"}, "exit 1", "its checksum is not the expected one");
    check("Packages", {.body = "changed"}, "exit 1", "its checksum is not the expected one");
    check("/", {.status = 401}, "exit 1", "HTTP 401");
    check("/", redirect_to("file://" + at("tool/Release").string()), "exit 1", "only http and https are fetched");
    check("/", redirect_to(url("again")), "exit 1", "its redirects lead nowhere");
    check("/", lasting_outage(), "exit 3", "try again later");
}

TEST_CASE_METHOD(DebFetching, "a download that is always cut short is tried four times", "[fetching]") {
    make_repository("tool");
    options = {.repositories = {url("tool")}, .allow_unsigned = true};
    server.answer(".deb", {.is_cut_short = true});
    const auto message = refusal("tool");
    CHECK_HAS(message, "exit 3");
    CHECK_HAS(message, "the download was cut short");
    const auto asked = paths_asked_of(server);
    CHECK(std::count(asked.begin(), asked.end(), "/tool/tool_1_all.deb") == 4);
}

TEST_CASE_METHOD(DebFetching, "a passing outage is outlasted, and so is the cache's deletion", "[fetching]") {
    make_repository("tool");
    options = {.repositories = {url("tool") + " /"}, .allow_unsigned = true};
    variables.set("XDG_CACHE_HOME", at("cache"));
    std::map<std::string, std::vector<std::chrono::steady_clock::time_point>> asked;
    server.misbehave([&](const std::string& path) -> std::optional<FileServer::Reply> {
        asked[path].push_back(std::chrono::steady_clock::now());
        if (path.ends_with(".deb")) fs::remove_all(at("cache"));
        if (path != "/tool/Release" || asked[path].size() > 1) return std::nullopt;
        return FileServer::Reply{.status = 429, .headers = {{"Retry-After", "2"}}};
    });
    options.lock = lock_for("tool");
    server.misbehave(nullptr);
    CHECK(asked["/tool/Release"].at(1) - asked["/tool/Release"].at(0) >= std::chrono::seconds(2));
    options.offline = true;
    CHECK(gets("tool") == "tool");
}

TEST_CASE_METHOD(DebFetching, "a repository that is down is passed over, but not by an upgrade", "[fetching]") {
    make_repository("tool");
    options = {.repositories = {url("down"), url("tool")}, .unsigned_sources = {url("tool")}};
    server.answer("/down/", lasting_outage());
    CHECK(gets("tool") == "tool");
    more_profile = "upgrade: all";
    CHECK_HAS(refusal("tool"), "exit 3\nerror: cannot tell what is newest");
}

TEST_CASE_METHOD(DebFetching, "a token and a waiver are for one source", "[fetching]") {
    FileServer other(scratch.path());
    make_repository("aa");
    make_repository("bb");
    options.repositories = {url("aa"), other.url() + "/bb"};
    options.allow_unsigned = true;
    CHECK_HAS(refusal("aa"), "exit 2\nerror: --allow-unsigned does not say which source");
    options.allow_unsigned = false;
    options.unsigned_sources = {url("aa/")};
    variables.set("IMAGEBAKE_REPO_TOKEN", "s3cret");
    CHECK_HAS(refusal("aa"), "exit 2\nerror: nothing says which server is to get IMAGEBAKE_REPO_TOKEN");
    CHECK(server.take_requests().empty());
    CHECK(other.take_requests().empty());

    variables.set("IMAGEBAKE_AUTH_HOSTS", replace_all(server.url(), "http://", ""));
    CHECK(gets("aa") == "aa");
    CHECK_HAS(refusal("bb"), "it is not signed (--allow-unsigned=" + other.url() + "/bb");
    CHECK(credentials_shown_to(server) == std::set<std::string>{"Bearer s3cret"});
    CHECK(credentials_shown_to(other) == std::set<std::string>{""});
}

TEST_CASE_METHOD(DebFetching, "the environment's proxy is used, and a vendor's host gets no token unasked",
                 "[fetching]") {
    make_repository("tool");
    variables.set("http_proxy", server.url());
    variables.set("IMAGEBAKE_REPO_TOKEN", "s3cret");
    options = {.repositories = {"http://vendor.invalid/tool", "http://own.invalid/tool"},
               .unsigned_sources = {"http://own.invalid/tool"}};
    CHECK(gets("tool") == "tool");
    std::set<std::string> seen;
    for (const auto& request : server.take_requests()) seen.insert(request.host + ":" + request.authorization);
    CHECK(seen == std::set<std::string>{"vendor.invalid:", "own.invalid:Bearer s3cret"});
}

TEST_CASE_METHOD(DebFetching, "credentials do not follow a redirect to another server, or get into a lock",
                 "[fetching]") {
    make_repository("tool");
    const auto client = certificate("client");
    auto tls = certificate("server");
    tls.clients = client.certificate;
    FileServer origin(scratch.path(), tls);
    origin.answer(".deb", redirect_to(url("tool/tool_1_all.deb")));
    variables.set("SSL_CERT_FILE", tls.certificate);
    variables.set("IMAGEBAKE_CLIENT_CERT", client.certificate);
    variables.set("IMAGEBAKE_CLIENT_KEY", client.key);
    options = {.repositories = {origin.url() + "/tool?token=s3cret"}, .allow_unsigned = true};
    auto expected = "Basic " + to_base64("user:s3cret");
    SECTION("a token") {
        variables.set("IMAGEBAKE_REPO_TOKEN", "s3cret");
        expected = "Bearer s3cret";
    }
    SECTION("a login in the URL") { options.repositories = {with_login(origin.url() + "/tool")}; }
    SECTION("a login in netrc") { write("netrc", "machine 127.0.0.1 login user password s3cret\n"); }

    CHECK_FALSE(has(lock_for("tool").text(), "s3cret"));
    CHECK(credentials_shown_to(origin) == std::set{expected});
    CHECK(credentials_shown_to(server) == std::set<std::string>{""});
}

TEST_CASE_METHOD(DebFetching, "a later bake asks the sources of the one before it, with their keys and no token",
                 "[fetching]") {
    Signer signer;
    write("key.asc", signer.armoured_key());
    make_repository("listed", &signer);
    make_repository("flagged");
    repositories = fmt::format("[{{url: '{}', keys: key.asc}}]", with_login(url("listed")));
    options.repositories = {url("flagged?token=s3cret")};
    earlier = {.record = SourceRecord::from_manifest(sources(own_profile()).record.document()), .keeps_profile = true};

    repositories = "[]";
    options = {.unsigned_sources = {url("flagged")}};
    variables.set("IMAGEBAKE_REPO_TOKEN", "s3cret");
    CHECK(gets("listed flagged") == "flagged listed");
    CHECK(credentials_shown_to(server) == std::set<std::string>{""});
}

TEST_CASE_METHOD(DebFetching, "the lists that are fetched are those that apt fetches", "[fetching]") {
    const Settings suites{{"unlisted-stale", "Architectures: amd64 arm64"},
                          {"listed", "Architectures: all amd64"},
                          {"listed-stale", "Architectures: all amd64"},
                          {"unsupported-stale", "Architectures: all amd64\nNo-Support-for-Architecture-all: Packages"},
                          {"other-target", "Architectures: all amd64\nNo-Support-for-Architecture-all: Contents"},
                          {"silent", "Origin: test"},
                          {"sha512", "Architectures: amd64"},
                          {"hashed", "Architectures: amd64\nAcquire-By-Hash: yes"}};
    std::string source_lines;
    std::string names = "listed-all";
    for (const auto& [suite, fields] : suites) {
        write_suite(*this, suite, fields);
        source_lines += fmt::format("deb [trusted=yes] {} {} main\n", server.url(), suite);
        names += " " + suite + "-amd64";
    }
    const auto lists_asked_for = [&] {
        auto paths = paths_asked_of(server);
        std::erase_if(paths,
                      [](const std::string& path) { return !has(path, "binary-") || path.ends_with("/Packages"); });
        return std::set(paths.begin(), paths.end());
    };
    // With this as its root, apt reads nothing of the host's configuration.
    write("apt/etc/apt/sources.list", source_lines);
    fs::create_directories(at("apt/var/lib/apt/lists/partial"));
    variables.set("APT_CONFIG",
                  write("apt.conf", fmt::format("Dir \"{}\";\nAPT::Architecture amd64;\nAPT::Architectures amd64;\n",
                                                at("apt").string())));
    (void)run_program({"apt-get", "update"});  // it complains of the stale lists
    const auto by_apt = lists_asked_for();
    CHECK(by_apt.size() == suites.size() + 4);

    guest.file("/etc/apt/sources.list", source_lines);
    options.unsigned_sources = {server.url()};
    const auto database = copy_package_database(guest, Arch::x86_64, scratch).value();
    CHECK(Supplier(options, {}, {}, guest, database, os_release, run).solve(needing(names)).installs.size() ==
          suites.size() + 1);
    CHECK(lists_asked_for() == by_apt);
}

TEST_CASE_METHOD(RpmFetching, "the excludes of dnf.conf bind a repository of the command line", "[fetching]") {
    make_repository("repo", vendor);
    guest.file("/etc/dnf/dnf.conf", "[main]\nexclude=to*\n");
    options.repositories = {at("repo")};
    CHECK(gets("lib") == "lib");
    CHECK_HAS(refusal("tool"), "files exclude tool");
}

TEST_CASE_METHOD(RpmFetching, "a package that merely provides a name does only until a real one is on offer",
                 "[fetching]") {
    add_rpm("small", {.name = "tool-minimal", .relations = "Provides: tool"}, &vendor);
    options.directories = {at("small")};
    CHECK(gets("tool") == "tool-minimal");
    make_repository("full", vendor);
    options.repositories = {url("full")};
    CHECK(gets("tool") == "lib tool");
}

TEST_CASE_METHOD(RpmFetching, "with no source in reach, the error has a command for what the distribution has",
                 "[fetching]") {
    give_repo_file("mirrorlist=" + url("rhui.REGION.example/mirrors"));
    const auto message = error_of([&] {
        return supply(
            {.install = {{.name = "tool", .companion = "tool-matched"}, {.name = "kubelet", .is_from_makers = true}}});
    });
    CHECK_HAS(message, "Red Hat's RHUI");
    CHECK_HAS(message, "dnf download --resolve --destdir packages tool\n");
    CHECK_HAS(message, "dnf download --destdir packages tool-matched\n");
    CHECK_HAS(message, "the distribution does not have kubelet");
    CHECK(server.take_requests().empty());
}

}  // namespace imagebake
