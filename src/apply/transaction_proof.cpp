#include "apply/transaction_proof.h"

#include <fmt/format.h>

namespace imagebake {

void require_done(const Transaction& transaction, const Survey& before, const Survey& after) {
    const auto installed = after.packages->installed();
    for (const auto& install : transaction.installs) {
        if (!contains(installed, install.package))
            throw unmet(install.package.str() + " is not in the package database after it was installed");
    }
    auto expected = before.packages->installed();
    for (const auto& removal : transaction.removals) {
        std::erase(expected, removal.package);
        if (contains(installed, removal.package))
            throw unmet(removal.package.str() + " is still in the package database after it was removed");
    }
    for (const auto& install : transaction.installs) std::erase(expected, install.replaces);
    for (const auto& package : expected) {
        if (!contains(installed, package)) throw unmet(package.str() + " has gone, though the plan did not say so");
    }

    const auto releases_of = [](const Survey& survey) {
        const auto all = texts(survey.kernels, [](const Kernel& kernel) { return kernel.release.str(); });
        return std::set(all.begin(), all.end());
    };
    auto kernels = releases_of(before);
    if (transaction.new_kernel) kernels.insert(transaction.new_kernel->str());
    for (const auto& release : transaction.removed_kernels) kernels.erase(release.str());
    if (const auto found = releases_of(after); found != kernels) {
        throw unmet(fmt::format("the packages left the image with the kernels {}, not {}",
                                join({found.begin(), found.end()}), join({kernels.begin(), kernels.end()})),
                    "-v shows what their scripts said");
    }
}

std::vector<Problem> lost_argument_warnings(const Survey& before, const Survey& after, const Goal& goal) {
    const auto* kernel = default_kernel(after.kernels);
    if (kernel == nullptr) return {};
    auto known = split_arguments(kernel->command_line);
    if (before.manifest) append(known, before.manifest->arguments.added);
    auto lost = goal.first_arguments;
    std::erase_if(lost, [&](const std::string& word) {
        return contains(known, word) || word.starts_with("root=") || goal.profile.kernel.arguments.removes(word) ||
               goal.profile.kernel.arguments.adds(word);
    });
    if (lost.empty()) return {};
    return {{.message = "the default entry was written anew, and has lost the arguments " + join(lost, " "),
             .hint = "to keep them, list them under kernel: {arguments: {add: ...}}",
             .where = kernel->entry}};
}

}  // namespace imagebake
