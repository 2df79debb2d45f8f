// The releases are named as in tests/released. What is malformed is left as it is, for the reader to refuse.
#include "manifest/migration.h"

#include <array>

namespace imagebake {
namespace {

/// The reasons of all the flows that 578a80f shipped.
constexpr std::array<std::string_view, 37> first_shipped_flows{
    "BGP; else hold timers expire, also when conntrack forgets the session",
    "Calico's BPF dataplane forwards NodePort traffic between nodes as VXLAN",
    "Calico's pod traffic between nodes, as IP-in-IP",
    "Calico's pod traffic between nodes, as VXLAN",
    "Cilium's health checks between nodes",
    "Cilium's metrics",
    "Cilium's mutual authentication",
    "Cilium's pod traffic between nodes, as Geneve or VXLAN",
    "ESP (IP protocol 50); else tunnels come up and carry nothing",
    "etcd's clients and peers",
    "etcd-manager",
    "Flannel's pod traffic between nodes, as UDP or VXLAN",
    "gossip DNS",
    "health checks of AWS load balancers",
    "health checks of Google Cloud load balancers",
    "host services, among them the health check of egress IPs on 9107",
    "Hubble and its relay",
    "IKE and ESP behind NAT",
    "IKE; else no tunnel is negotiated",
    "kops serves the API on 443",
    "kube-proxy's health, for load balancers",
    "kubelet: logs, exec and metrics",
    "metrics of the controller manager and the scheduler",
    "NodePorts",
    "nodeup's challenge and kops-controller, by which nodes join",
    "OVN's pod traffic between nodes, as Geneve",
    "peers and clients of kops's etcd clusters",
    "reachability tests between nodes",
    "router metrics, and the ports that Kubernetes reserves",
    "SSH",
    "the API server",
    "the API server's health check",
    "the machine config server",
    "the VPC CNI's metrics",
    "Typha, from which Felix gets its updates",
    "WireGuard of Calico and Flannel, for IPv4 and IPv6",
    "WireGuard of Cilium",
};

/// How the reason starts of an entry for which the user gave none.
constexpr std::string_view listed_in = "listed in ";

std::string text_at(const Json& item, const char* key) {
    return item.contains(key) && item[key].is_string() ? item[key].get<std::string>() : "";
}

/// The objects in a list.
std::vector<Json*> objects_at(Json& document, const char* pointer) {
    const Json::json_pointer place(pointer);
    std::vector<Json*> objects;
    if (!document.contains(place) || !document[place].is_array()) return objects;
    for (auto& item : document[place]) {
        if (item.is_object()) objects.push_back(&item);
    }
    return objects;
}

/// An entry with a reason of its own passes for a shipped one.
void name_authors_by_reason(Json& value, const std::string& profile_name) {
    if (!value.is_structured()) return;
    for (auto& inner : value) name_authors_by_reason(inner, profile_name);
    const auto reason = text_at(value, "reason");
    if (reason.empty()) return;
    value.emplace(
        "x-by", reason.starts_with(listed_in) ? "user:" + reason.substr(listed_in.size()) : "shipped:" + profile_name);
}

/// 578a80f named no authors. A flow of the user's own allows enforcing without a CNI, so those are told exactly.
void name_authors(Json& profile, const std::string& profile_name) {
    for (auto* flow : objects_at(profile, "/firewall/allow")) {
        const auto reason = text_at(*flow, "reason");
        if (!reason.starts_with(listed_in) && !contains(first_shipped_flows, reason))
            flow->emplace("x-by", "user:" + profile_name);
    }
    name_authors_by_reason(profile, profile_name);
}

Strings components_of(const Json& profile) {
    Strings names;
    for (const auto& name : profile.value("components", Json::array())) names.push_back(scalar_text(name));
    return names;
}

/// 578a80f knew no hazards. Its images get today's, for the components that they have.
Json hazards_for(const Strings& components, const ShippedProfile& shipped) {
    auto authors = texts(components, [](const std::string& name) { return "shipped:" + name; });
    authors.emplace_back("shipped:hazards");
    const auto today = shipped(components);
    auto hazards = Json::array();
    for (const auto& hazard : today.at("hazards")) {
        if (contains(authors, text_at(hazard, "x-by"))) hazards.push_back(hazard);
    }
    return hazards;
}

void migrate_profile(Json& profile, const std::string& name, const ShippedProfile& shipped) {
    if (!profile.contains("hazards")) {
        name_authors(profile, name);
        auto hazards = hazards_for(components_of(profile), shipped);
        profile["hazards"] = std::move(hazards);
    }
    // Neither 578a80f nor 524b6f3 judged how the units come up.
    auto& verifier = profile["verifier"];
    if ((verifier.is_object() || verifier.is_null()) && !verifier.contains("needs_cloud"))
        verifier["needs_cloud"] = shipped({}).at("verifier").at("needs_cloud");
}

/// Neither release says which file listed a hook, and 578a80f not which listed a file. The whole profile stands in.
void name_listers(Json& document, const std::string& name) {
    for (auto* hook : objects_at(document, "/hooks")) hook->emplace("from", name);
    for (auto* file : objects_at(document, "/files")) {
        if (file->value("payload", Json()) == true) file->emplace("from", name);
    }
}

}  // namespace

Manifest parse_and_migrate(std::string_view text, const ShippedProfile& shipped) {
    auto document = manifest_document(text);
    const auto name = text_at(document, "name");
    document.emplace("kernels", "all");  // 578a80f did not record --kernels
    name_listers(document, name);
    auto manifest = Manifest::from_document(document);
    migrate_profile(manifest.profile, name, shipped);
    return manifest;
}

}  // namespace imagebake
