#include "core/cidr.h"
#include "core/json.h"
#include "core/process.h"
#include "support/testing.h"

namespace imagebake {

TEST_CASE("text from an image cannot carry control codes") {
    CHECK(printable("café\t✓\n") == "café\t✓\n");
    CHECK(printable("a\x1b[2J\r\x7f") == "a\\x1b[2J\\x0d\\x7f");
    CHECK(printable("\xc2\x9b \xff \xe2\x80") == "\\xc2\\x9b \\xff \\xe2\\x80");
    CHECK(parse_json(dump(Json("\xff\x1b"))).is_string());
    CHECK(parse_json(std::string(100000, '[') + std::string(100000, ']')).is_discarded());
}

TEST_CASE("a fraction in JSON is never cast to a whole number") {
    CHECK_THROWS_AS(parse_json(R"({"a": [1e300]})")["a"][0].get<int>(), Json::exception);
    CHECK(parse_json("[7]")[0].get<int>() == 7);
}

TEST_CASE("links are followed inside the guest, however far up they point") {
    MemoryGuest guest;
    guest.file("/usr/lib/os-release", "inside");
    guest.link("/lib", "usr/lib");
    guest.link("/etc/up", "../../../../lib/os-release");
    guest.link("/etc/through", "/lib/../lib/os-release");
    guest.link("/etc/loop", "loop");
    CHECK(GuestPath("/../a//b/./../c").str() == "/a/c");
    CHECK(guest.text("/etc/up") == "inside");
    CHECK(guest.resolve("/etc/through"_guest).str() == "/usr/lib/os-release");
    CHECK(guest.resolve("/lib/new/file"_guest).str() == "/usr/lib/new/file");
    CHECK_HAS(error_of([&] { return guest.text("/etc/loop"); }), "form a loop");
    CHECK_HAS(error_of([&] { return guest.read("/etc/up"_guest, 3); }), "past the limit");
    CHECK_FALSE("/usr/libexec"_guest.is_within("/usr/lib"_guest));
}

TEST_CASE("links cannot build a path of endless depth") {
    MemoryGuest guest;
    guest.link("/deep", join(Strings(300, "a"), "/"));
    guest.link("/long", join(Strings(20, std::string(250, 'a')), "/"));
    for (const auto* link : {"/deep", "/long"})
        CHECK_HAS(error_of([&] { return guest.text(link); }), "leads to a path past the limit");
}

TEST_CASE("address ranges") {
    const auto range = [](const char* text) { return Cidr::parse(text).value(); };
    CHECK(range("10.1.2.3/9").str() == "10.0.0.0/9");
    CHECK(range("FD00::1").str() == "fd00::1/128");
    CHECK(range("10.0.0.0/8").halves()[1] == range("10.128.0.0/9"));
    CHECK_FALSE(range("0.0.0.0/0").covers(range("::1")));
    CHECK(outermost({range("10.1.0.0/16"), range("11.0.0.0/8"), range("10.0.0.0/8")}).size() == 2);
    for (const auto* bad : {"10.0.0.0/33", "10.0.0/8", "10.0.0.0/", "10.0.0.0/8/8", "", "::/129"})
        CHECK_FALSE(Cidr::parse(bad));
}

TEST_CASE("a child's output, status and time limit") {
    const auto result = run_program({"sh", "-c", "echo out; echo err >&2; exit 3"});
    CHECK((result.status == 3 && result.out == "out\n" && result.err == "err\n"));
    CHECK_HAS(error_of([] { return run_program({"sleep", "100"}, std::chrono::seconds(0)); }), "did not finish");
    CHECK_HAS(error_of([] { return run_program({"no-such-program"}); }), "exit 3");
    CHECK(run_program({"sh", "-c", "printf %s " + shell_quote("it's $HOME")}).out == "it's $HOME");
}

}  // namespace imagebake
