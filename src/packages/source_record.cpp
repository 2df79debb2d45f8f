#include "packages/source_record.h"

#include "host/digest.h"

namespace imagebake {

NamedSource NamedSource::of(const RecordedRepository& recorded) {
    NamedSource source{.spec = {.url = recorded.url,
                                .suite = recorded.suite,
                                .components = recorded.components,
                                .signed_metadata = recorded.signed_metadata,
                                .fallback = recorded.fallback,
                                .only_on = recorded.only_on,
                                .why = {.origin = recorded.from, .author = Author::user, .is_baked = true}},
                       .keys = texts(recorded.keys, from_base64),
                       .is_recorded = true};
    if (!recorded.key_url.empty())
        source.spec.pinned_key = PinnedKey{.url = recorded.key_url, .fingerprints = recorded.fingerprints};
    return source;
}

RecordedRepository NamedSource::record() const {
    const auto pinned = spec.pinned_key.value_or(PinnedKey{});
    return {.url = spec.url,
            .from = spec.why.origin,
            .suite = spec.suite,
            .components = spec.components,
            .keys = texts(keys, to_base64),
            .key_url = pinned.url,
            .fingerprints = pinned.fingerprints,
            .signed_metadata = spec.signed_metadata,
            .fallback = spec.fallback,
            .only_on = spec.only_on};
}

}  // namespace imagebake
