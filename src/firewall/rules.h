#pragma once

#include "firewall/terraform.h"

namespace imagebake {

/// One rule of any cloud's firewall.
struct CloudRule {
    std::string name{};
    bool inbound = true;
    bool allows = true;
    int priority = 0;                   // the lowest wins, and among equals a deny
    std::vector<Protocol> protocols{};  // none: all
    Ports ports{};                      // none: all
    std::vector<Cidr> peer_ranges{};
    Strings peer_groups{};             // security groups, tags, service accounts and prefix lists
    Strings targets{};                 // the groups whose members it applies to; none: every machine
    std::vector<Cidr> local_ranges{};  // it applies only to members with such an address; none: to all
    std::string network{};             // on GCE; elsewhere it is the group's
    std::string doubt{};               // why it may not do all that it seems to
};

/// A security group of AWS or IBM Cloud. GCE's tags and service accounts are only names.
struct CloudGroup {
    std::string name{};
    std::string network{};
    bool is_listed = false;             // its own rules are known; else rules only refer to it
    std::optional<bool> has_members{};  // only IBM's listing of whole groups says
};

struct CloudRules {
    Cloud cloud = Cloud::aws;
    std::vector<CloudRule> rules{};
    std::map<std::string, CloudGroup> groups{};  // by id
    bool lists_outbound = false;
};

/// Reads what `aws ec2 describe-security-groups`, `gcloud compute firewall-rules list --format=json` or
/// `ibmcloud is security-group-rules --output JSON` print. Several outputs may follow each other. `name` is for
/// messages.
[[nodiscard]] CloudRules parse_cloud_rules(std::string_view text, const std::string& name);

[[nodiscard]] std::string ibm_protocol_name(Protocol protocol);

}  // namespace imagebake
