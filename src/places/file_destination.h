#pragma once

#include "disk/outputs.h"
#include "host/run.h"
#include "places/destination.h"

namespace imagebake {

/// Files of this host, one for each format. They share the work of compressing, and get their names together.
class FileDestination final : public Destination {
public:
    /// Claims the names, which is quick.
    FileDestination(const std::vector<OutputOptions>& options, Run& run);

    void prepare(const InputDisk& base, std::uint64_t size) override;
    [[nodiscard]] std::string staging_title(const BakedDisk& disk) const override;
    bool stage(const BakedDisk& disk) override;
    [[nodiscard]] std::optional<Bootable> bootable() override;
    [[nodiscard]] std::vector<Artifact> artifacts(bool wants_hashes) override;
    void commit(const std::vector<StagedFile*>& companions) override;

private:
    [[nodiscard]] bool stays_in_place(const BakedDisk& disk) const;

    Run& run_;
    std::vector<OutputOptions> options_;
    Outputs outputs_;
    std::optional<fs::path> kept_;  // the base, if nothing was written
};

}  // namespace imagebake
