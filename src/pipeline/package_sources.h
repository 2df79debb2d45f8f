#pragma once

#include "packages/supplier.h"
#include "plan/goal.h"
#include "survey/survey.h"

namespace imagebake {

/// What the manifest is to say of the user's sources.
[[nodiscard]] SourceRecord sources_to_record(const PackageOptions& options, const Goal& goal, const Survey& survey);

/// The repositories that are to be asked for these needs: the profile's, the command line's and the manifest's.
[[nodiscard]] NamedSources sources_to_ask(const PackageOptions& options, const Goal& goal, const Survey& survey,
                                          const PackageNeeds& needs);

/// An upgrade cannot vouch for a package that came from a directory, or from a source that is not asked now.
void warn_of_unwatched_packages(const Supplier& supplier, const Survey& survey);

}  // namespace imagebake
