#include "oci/signature_policy.h"

#include "core/error.h"
#include "host/locations.h"

namespace imagebake {
namespace {

std::string policy_name_of(const ImageReference& image) {
    return image.digest.empty() ? image.key() : image.with_digest(image.digest);
}

/// The scopes of the docker transport that hold the image, the narrowest first.
Strings scopes_of(const ImageReference& image) {
    Strings scopes{policy_name_of(image)};
    for (auto parts = split(image.repository, '/'); !parts.empty(); parts.pop_back())
        scopes.push_back(join(parts, "/"));
    const auto host = split(image.registry(), ':').front();
    for (auto dot = host.find('.'); dot != std::string::npos; dot = host.find('.', dot + 1))
        scopes.push_back("*" + host.substr(dot));
    scopes.emplace_back();
    return scopes;
}

/// A rule for the name in a signature that does not depend on where the image is read from.
Json spelled_out_identity(const Json& rule, ImageReference image) {
    const std::string type = rule.at("type");
    if (type == "remapIdentity") {
        const std::string prefix = rule.at("prefix");
        if ((image.repository + "/").starts_with(prefix + "/"))
            image.repository.replace(0, prefix.size(), rule.at("signedPrefix").get<std::string>());
    } else if (!contains(Strings{"matchExact", "matchRepoDigestOrExact", "matchRepository"}, type)) {
        return rule;
    }
    if (type == "matchRepository" || (type != "matchExact" && !image.digest.empty()))
        return {{"type", "exactRepository"}, {"dockerRepository", image.repository}};
    return {{"type", "exactReference"}, {"dockerReference", policy_name_of(image)}};
}

Json requirements_for(const Json& policy, const ImageReference& image) {
    const auto scopes = policy.value("transports", Json::object()).value("docker", Json::object());
    for (const auto& scope : scopes_of(image)) {
        if (scopes.contains(scope)) return scopes.at(scope);
    }
    return policy.at("default");
}

Error unusable_policy(const fs::path& file, const std::string& why) {
    return bad_input("the signature policy " + file.string() + " cannot be used: " + why,
                     "see containers-policy.json(5)");
}

}  // namespace

SignaturePolicy::SignaturePolicy(const Json& policy, const fs::path& file, const ImageReference& image) {
    try {
        requirements_ = requirements_for(policy, image);
        for (const auto& field : policy.items()) {
            if (field.key() != "default" && field.key() != "transports")
                throw unusable_policy(file, "it has the unknown key '" + field.key() + "'");
        }
        if (!requirements_.is_array() || requirements_.empty())
            throw unusable_policy(file, "it has no list of requirements for " + image.str());
        for (auto& requirement : requirements_) {
            if (requirement.at("type") != "signedBy" && requirement.at("type") != "sigstoreSigned") continue;
            const auto rule = requirement.value("signedIdentity", Json{{"type", "matchRepoDigestOrExact"}});
            requirement["signedIdentity"] = spelled_out_identity(rule, image);
        }
    } catch (const Json::exception& error) {
        throw unusable_policy(file, error.what());
    }
}

std::optional<SignaturePolicy> SignaturePolicy::of_user(const ImageReference& image) {
    for (const auto& file :
         {environment("HOME") + "/.config/containers/policy.json", std::string("/etc/containers/policy.json")}) {
        std::error_code unreachable;
        if (!fs::exists(file, unreachable)) continue;
        const auto text = read_named_file(file, "the signature policy", 16 * mib);
        const auto policy = parse_json(text);
        if (policy.is_discarded()) throw unusable_policy(file, why_not_json(text));
        return SignaturePolicy(policy, file, image);
    }
    return std::nullopt;
}

bool SignaturePolicy::accepts_anything() const {
    const Json anything{{"type", "insecureAcceptAnything"}};
    return std::all_of(requirements_.begin(), requirements_.end(), [&](const Json& one) { return one == anything; });
}

std::string SignaturePolicy::text() const { return dump({{"default", requirements_}}); }

}  // namespace imagebake
