#pragma once

#include "pipeline/result.h"

namespace imagebake {

/// What an image is and holds: the result of `inspect`, the `image` of a report, and what `diff` compares.
struct Description {
    struct BootKernel {
        std::string release;
        bool is_default = false;
        std::optional<std::string> arguments{};
    };

    struct OwnProgram {
        std::string sha256;  // empty if the file is private
        std::string url;
    };

    struct RunHook {
        std::string name;
        std::string private_digest;
    };

    Settings system{};
    std::vector<BootKernel> kernels{};
    std::vector<Package> packages{};
    std::set<std::string> held{};
    std::string profile_name{};  // empty unless it is baked
    std::string recipe{};        // its digest, if the manifest has one
    bool is_failed_bake = false;
    Json profile{};
    Settings labels{};
    std::string ruleset{};
    std::map<std::string, Json> files{};  // by path
    std::string kubernetes{};             // its release, if a bake installed it
    std::vector<BakedImage> images{};
    std::map<std::string, OwnProgram> programs{};  // by path
    std::vector<RunHook> hooks{};
    bool knows_hooks = true;     // the earlier reports do not list them
    Settings public_texts{};     // by path. Only an image has them, and no document
    bool knows_programs = true;  // the earlier reports do not tell them from other files
    bool is_whole = true;        // the first reports tell only of system, kernels and profile

    static Description of(const Result& result);
    /// From a report, or from what `inspect --json` printed. `name` is for messages.
    static Description parse(std::string_view text, const std::string& name);
    [[nodiscard]] Json document() const;
    [[nodiscard]] std::string text() const;
};

/// "sha256 0123456789ab, from URL".
[[nodiscard]] std::string program_summary(const Description::OwnProgram& program);
/// "file 0644 0:0, 1200 bytes, sha256 0123456789ab", of one of a description's files.
[[nodiscard]] std::string file_summary(const Json& file);

}  // namespace imagebake
