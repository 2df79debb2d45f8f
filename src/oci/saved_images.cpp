#include "oci/saved_images.h"

#include <fmt/core.h>

#include <functional>
#include <set>

#include "core/error.h"
#include "guest/spool.h"
#include "host/gzip.h"
#include "oci/oci.h"

namespace imagebake {
namespace {

/// One name that an archive gives to one image. An image that has none is listed with an empty one.
struct SavedName {
    std::string name;
    std::string digest;
    std::string tag{};        // if that is all the name it has
    bool is_foreign = false;  // the archive's index says that it is for another platform
};

/// The members of an archive of images.
class SavedFiles {
public:
    SavedFiles(const fs::path& archive, const Scratch& scratch) {
        constexpr std::size_t most_members = 100000;
        ArchiveReader reader(archive, ArchiveReader::Kind::members);
        Spool spool(scratch.fresh("images"));
        std::map<GuestPath, GuestPath> links;  // docker links a layer that comes twice
        for (std::size_t count = 0; const auto member = reader.next(); ++count) {
            if (count == most_members) throw bad_input("it has more members than the limit of 100,000");
            const GuestPath path(member->name);
            if (!member->hard_link.empty()) {
                links[path] = GuestPath(member->hard_link);
            } else if (member->info.type == FileType::link) {
                links[path] = path.parent() / member->target;
            } else if (member->info.type == FileType::file) {
                by_name_[path] = add(spool.take(reader, *member, 1024 * gib));
            }
        }
        for (const auto& [link, target] : links) {
            if (by_name_.contains(target)) by_name_[link] = by_name_.at(target);
        }
        verify_gzip(archive);
    }

    [[nodiscard]] std::vector<SavedName> names(Arch arch) {
        if (by_name_.contains("/index.json"_guest)) return names_in_index(arch);
        if (by_name_.contains("/manifest.json"_guest)) return names_in_docker_manifest();
        throw bad_input("it has neither index.json nor manifest.json, so it holds no image",
                        "make it with 'docker save' or 'skopeo copy', not with 'docker export'");
    }

    [[nodiscard]] const Content& with_digest(const std::string& digest) const {
        if (!by_digest_.contains(digest))
            throw bad_input(digest + " is missing from it, or damaged", "save it again, for this architecture");
        return by_digest_.at(digest);
    }

    [[nodiscard]] ImageParts parts_of(const std::string& digest, Arch arch) const {
        const auto read = [&](const std::string& one) { return text_of(with_digest(one)); };
        return find_parts(digest, arch, {.manifest = read, .configuration = [&](const std::string& one, const Blob&) {
                                             return read(one);
                                         }});
    }

    static std::string text_of(const Content& document) {
        if (document.size() > largest_document)
            throw bad_input("one of its documents is larger than the limit of 4 MiB");
        return document.bytes();
    }

private:
    const Content& add(const Content& content) { return by_digest_["sha256:" + content.sha256()] = content; }

    [[nodiscard]] const Content& named(const std::string& name) const {
        if (!by_name_.contains(GuestPath(name))) throw bad_input(name + " is missing from it", "save it again");
        return by_name_.at(GuestPath(name));
    }

    [[nodiscard]] std::vector<SavedName> names_in_index(Arch arch) const {
        std::vector<SavedName> all;
        const auto index = parse_json(text_of(named("index.json")));
        for (const auto& entry : index.at("manifests")) {
            const auto annotations = entry.value("annotations", Json::object());
            if (annotations.contains("io.containerd.manifest.subject")) continue;  // an attestation
            const auto standard = annotations.value("org.opencontainers.image.ref.name", "");
            const bool is_bare_tag = !has(standard, "/") && !has(standard, ":");
            all.push_back({.name = annotations.value("io.containerd.image.name", is_bare_tag ? "" : standard),
                           .digest = blob_of(entry).digest,
                           .tag = is_bare_tag ? standard : "",
                           .is_foreign = names_other_platform(entry, arch)});
        }
        return all;
    }

    static bool is_gzip(const Content& content) { return content.read_at(0, 2) == "\x1f\x8b"; }

    /// Tar has no checksums, and containerd would notice damage only at a pod's first start. The configuration has the
    /// digests of the unpacked layers. It, and a packed layer, are named after their own.
    void require_undamaged(const std::string& configuration, const Strings& layers) const {
        const auto require = [&](const std::string& name, const std::string& digest) {
            if (is_digest(digest) && digest != "sha256:" + named(name).sha256())
                throw bad_input(name + " is damaged in it", "save it again");
        };
        const auto digest_in = [](const std::string& name) {
            return "sha256:" + replace_all(split(GuestPath(name).name(), '.').front(), "sha256:", "");
        };
        require(configuration, digest_in(configuration));
        const auto unpacked =
            parse_json(text_of(named(configuration))).value(Json::json_pointer("/rootfs/diff_ids"), Strings());
        if (unpacked.size() != layers.size())
            throw bad_input(configuration + " lists other layers than it holds", "save it again");
        for (std::size_t i = 0; i < layers.size(); ++i)
            require(layers[i], is_gzip(named(layers[i])) ? digest_in(layers[i]) : unpacked[i]);
    }

    /// Docker's own format has no manifests, so they are made here.
    [[nodiscard]] std::vector<SavedName> names_in_docker_manifest() {
        const auto describe = [&](const std::string& name, const std::string& type) {
            const auto& content = named(name);
            const auto* const packing = is_gzip(content) ? "+gzip" : "";
            return descriptor_of(
                {.media_type = type + packing, .digest = "sha256:" + content.sha256(), .size = content.size()});
        };
        std::vector<SavedName> all;
        for (const auto& image : parse_json(text_of(named("manifest.json")))) {
            Json manifest{{"schemaVersion", 2},
                          {"mediaType", oci_manifest_type},
                          {"config", describe(image.at("Config"), "application/vnd.oci.image.config.v1+json")},
                          {"layers", Json::array()}};
            for (const auto& layer : image.at("Layers"))
                manifest["layers"].push_back(describe(layer, "application/vnd.oci.image.layer.v1.tar"));
            require_undamaged(image.at("Config"), image.at("Layers").get<Strings>());
            const auto digest = "sha256:" + add(Content(manifest.dump())).sha256();
            const auto tags = image.value("RepoTags", Json());
            if (tags.empty()) all.push_back({.name = "", .digest = digest});
            for (const auto& tag : tags) all.push_back({.name = tag, .digest = digest});
        }
        return all;
    }

    std::map<GuestPath, Content> by_name_;
    std::map<std::string, Content> by_digest_;
};

/// Those that `keeps` is true of, or all of them if there is none.
std::vector<SavedName> narrowed(const std::vector<SavedName>& saved,
                                const std::function<bool(const SavedName&)>& keeps) {
    std::vector<SavedName> kept;
    std::copy_if(saved.begin(), saved.end(), std::back_inserter(kept), keeps);
    return kept.empty() ? saved : kept;
}

/// As for skopeo, a name chooses among the images if the archive knows one by it.
std::vector<SavedName> renamed(const std::vector<SavedName>& saved, const ImageReference& name) {
    auto chosen = narrowed(saved, [&](const SavedName& one) {
        return ImageReference::parse(one.name) == name || one.digest == name.digest ||
               (!one.tag.empty() && one.tag == name.tag);
    });
    for (auto& one : chosen) one.name = name.str();
    return chosen;
}

/// index.json may itself list one image's platforms, with or without saying which is which.
std::vector<SavedName> for_platform(const std::vector<SavedName>& saved, const SavedFiles& files, Arch arch) {
    const auto runs = [&](const SavedName& one) {
        try {
            (void)files.parts_of(one.digest, arch);
            return true;
        } catch (const Error& error) {
            if (error.status() != ExitStatus::unmet) throw;
            return false;
        }
    };
    std::map<std::string, std::vector<SavedName>> by_name;
    Strings names;
    for (const auto& one : narrowed(saved, std::not_fn(std::mem_fn(&SavedName::is_foreign)))) {
        if (!by_name.contains(one.name)) names.push_back(one.name);
        by_name[one.name].push_back(one);
    }
    std::vector<SavedName> chosen;
    for (const auto& name : names) append(chosen, narrowed(by_name.at(name), runs));
    return chosen;
}

void require_one_image(const std::vector<SavedName>& saved) {
    std::set<std::string> digests;
    for (const auto& one : saved) digests.insert(one.digest);
    if (digests.size() > 1) {
        throw bad_input(fmt::format("it holds {} images, and 'name' is for one", digests.size()),
                        "leave out 'name', or give the name that one of them has in it");
    }
}

ContainerImage saved_image(const SavedFiles& files, const SavedName& saved, Arch arch) {
    const auto reference = ImageReference::parse(saved.name);
    if (!reference) {
        throw bad_input("it gives an image no name that a pod could ask for",
                        "give it one: {archive: ..., name: registry.example/agent:1.0}");
    }
    if (!reference->digest.empty() && reference->digest != saved.digest)
        throw bad_input(fmt::format("its image is {}, not {}", saved.digest, reference->str()));
    ContainerImage image{.record = {.reference = *reference}, .is_from_archive = true};
    const auto parts = files.parts_of(saved.digest, arch);
    for (const auto& blob : parts.blobs) image.contents[blob.digest] = files.with_digest(blob.digest);
    image.set_parts(parts);
    return image;
}

}  // namespace

std::vector<ContainerImage> read_saved_images(const fs::path& archive, const std::optional<ImageReference>& name,
                                              Arch arch, const Scratch& scratch) {
    try {
        SavedFiles files(archive, scratch);
        auto names = files.names(arch);
        if (names.empty()) throw bad_input("it holds no image");
        if (name) names = renamed(names, *name);
        names = for_platform(names, files, arch);
        if (name) require_one_image(names);
        std::vector<ContainerImage> images;
        images.reserve(names.size());
        for (const auto& saved : names) images.push_back(saved_image(files, saved, arch));
        return images;
    } catch (const Json::exception& error) {
        throw bad_input(std::string("its list of images is malformed: ") + error.what(), "save it again");
    }
}

}  // namespace imagebake
