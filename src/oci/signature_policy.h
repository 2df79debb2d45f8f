#pragma once

#include "core/host_file.h"
#include "core/image_reference.h"
#include "core/json.h"

namespace imagebake {

/// What containers-policy.json(5) asks of one image. skopeo chooses requirements by the place that it copies from,
/// which for us is a digest or a directory. So they are chosen here, by the image's name, and skopeo still judges.
class SignaturePolicy {
public:
    /// Throws bad input, naming `file`, unless `policy` has the form of one.
    SignaturePolicy(const Json& policy, const fs::path& file, const ImageReference& image);
    /// By the file that skopeo would read. Nothing if there is none.
    static std::optional<SignaturePolicy> of_user(const ImageReference& image);

    [[nodiscard]] bool accepts_anything() const;
    /// A policy that asks the same of a copy from any place.
    [[nodiscard]] std::string text() const;

private:
    Json requirements_;
};

}  // namespace imagebake
