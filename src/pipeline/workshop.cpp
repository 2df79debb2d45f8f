#include "pipeline/workshop.h"

#include "pipeline/open_disk.h"
#include "places/file_destination.h"
#include "places/file_source.h"

namespace imagebake {
namespace {

std::unique_ptr<Source> find_source(const ImageRequest& request) {
    return std::make_unique<FileSource>(request.file, request.input);
}

std::unique_ptr<Destination> find_destination(const Request& request, Run& run) {
    return std::make_unique<FileDestination>(request.outputs, run);
}

std::unique_ptr<Disk> open_in_appliance(const InputDisk& input, Accelerator accelerator,
                                        std::optional<std::uint64_t> growth, Run& run) {
    return std::make_unique<OpenDisk>(input, accelerator, growth, run);
}

}  // namespace

Workshop Workshop::of_this_host() {
    return {.shipped = Shipped::installed(),
            .source_of = find_source,
            .destination_of = find_destination,
            .open = open_in_appliance};
}

}  // namespace imagebake
