#include "packages/vendor_sites.h"

#include "host/http.h"
#include "profile/node.h"

namespace imagebake {
namespace {

std::string host_in(const std::string& url) {
    auto host = Url::parse(url).value_or(Url{}).host;
    if (host.ends_with('.')) host.pop_back();
    return host;
}

Node read_shipped_yaml(const fs::path& file) {
    std::vector<Problem> ignored;  // whoever uses the file as a profile reports them
    return parse_yaml(read_named_file(file, "the shipped data", mib), file, ignored);
}

}  // namespace

VendorSites VendorSites::read(const fs::path& profiles) {
    const auto minors = read_shipped_yaml(profiles / "kubernetes/minors.yaml");
    VendorSites sites{
        .makers = {.kubernetes = minors["sites"]["kubernetes"].text, .containerd = minors["sites"]["containerd"].text}};
    sites.hosts = {host_in(sites.makers.kubernetes), host_in(sites.makers.containerd)};
    for (const auto& file : fs::directory_iterator(profiles)) {
        if (file.path().extension() != ".yaml") continue;
        const auto profile = read_shipped_yaml(file);
        for (const auto& repository : profile["repositories"].items)
            sites.hosts.push_back(host_in(repository["url"].text));
    }
    std::erase(sites.hosts, "");
    return sites;
}

bool VendorSites::serve(const std::string& url) const { return contains(hosts, host_in(url)); }

}  // namespace imagebake
