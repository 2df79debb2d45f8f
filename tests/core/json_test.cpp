#include "disk/packer.h"
#include "firewall/rules.h"
#include "manifest/manifest.h"
#include "packages/lock.h"
#include "support/testing.h"

namespace imagebake {

TEST_CASE("every reader of a JSON file gives the place and the reason of a slip, and none of the text") {
    for (const auto& [broken, words] :
         std::vector<Halves>{{"{\n \"a\": 1,\n}", "line 3, column 1: unexpected '}'; expected string literal"},
                             {"{\"a\": hunter2}", "line 1, column 7: invalid literal"},
                             {"{\r\n\"a\": \"hunter2\n}", "line 2, column 14: invalid string"},
                             {"{\"hunter2\": [1\n", "line 2, column 1: unexpected end of input"},
                             {"{\"a\": 2e222222}", "a number is too large"},
                             {"\n" + std::string(100, '['), "line 2, column 65: it is nested too deeply"},
                             {std::string("\xff\xfe{\0}\0", 6), "UTF-16"},
                             {" \n", "it is empty"}}) {
        const auto& text = broken;
        for (const auto& message :
             {error_of([&] { return parse_cloud_rules(text, "x"); }), error_of([&] { return Lock::parse(text, "x"); }),
              error_of([&] { return disk_in_packer_manifest(text, "x", {}); }),
              error_of([&] { return Manifest::parse(text); })}) {
            CHECK_HAS(message, "exit 2");
            CHECK_HAS(message, words);
            CHECK((!has(message, "hunter") && !has(message, "2222")));
        }
    }
}

TEST_CASE("a slip in the second of two outputs is placed in the whole file") {
    CHECK_HAS(error_of([] { return parse_cloud_rules("[]\n[] [,]", "x"); }), "line 2, column 5: unexpected ','");
}

}  // namespace imagebake
