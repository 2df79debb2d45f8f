#include "guest/saved_state.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "core/error.h"
#include "host/digest.h"
#include "host/log.h"
#include "host/seal.h"
#include "host/shelf.h"

namespace imagebake {
namespace {

constexpr std::string_view ready_mark = "ready to be saved";  // init.sh prints it

/// The first processor's kind and features, without its speed of the moment.
std::string host_cpu() {
    const Strings fields{"vendor_id", "cpu family", "model", "model name", "stepping", "flags"};
    std::string text;
    for (const auto& line : lines(read_file("/proc/cpuinfo").value_or(""))) {
        const auto field = cut(line, ':');
        if (!field) break;
        if (contains(fields, trim(field->key))) text += line;
    }
    return text;
}

/// The appliance is built anew after any change to the host's packages, which covers qemu's libraries and firmware.
std::string state_key(const LeanAppliance& appliance, const MachineModel& model) {
    struct stat qemu {};
    utsname host{};
    if (stat(model.qemu.c_str(), &qemu) != 0 || uname(&host) != 0) throw system_failure("cannot examine qemu");
    const auto inputs = fmt::format("{} {} {} {}.{} {} {} {} {}", appliance.identity, model.qemu.string(), qemu.st_size,
                                    qemu.st_mtim.tv_sec, qemu.st_mtim.tv_nsec, model.memory_mib, model.settings,
                                    std::data(host.release), host_cpu());
    return sha256(inputs).substr(0, 16);
}

}  // namespace

StateTransfer::StateTransfer(Direction direction, fs::path directory, const MachineModel& model, const Scratch& scratch)
    : directory_(std::move(directory)), monitor_(scratch), flags_(monitor_.flags()) {
    // The memory is a file of its own, which a resumed machine maps privately instead of loading it.
    const bool saves = direction == Direction::save;
    flags_.push_back({"-machine", "memory-backend=ram"});
    flags_.push_back(
        {"-object", fmt::format("memory-backend-file,id=ram,size={}M,share={},mem-path={}", model.memory_mib,
                                saves ? "on" : "off", qemu_option_value(directory_ / "memory"))});
    const Json without_memory{{"capability", "x-ignore-shared"}, {"state", true}};
    monitor_.send("migrate-set-capabilities", {{"capabilities", Json::array({without_memory})}});
    if (saves) {
        // With nobody to talk to, guestfsd waits to say that it has started. It says so to whoever resumes it.
        flags_.push_back({"-set", "chardev.channel0.backend=null"});
        return;
    }
    flags_.push_back({"-incoming", "defer"});
    monitor_.send("migrate-incoming", {{"uri", "exec:cat " + shell_quote((directory_ / "devices").string())}});
}

void StateTransfer::save(const Watchdog& watchdog, const std::atomic<bool>& has_ended) {
    const auto wait_until = [&](const std::function<bool()>& condition) {
        while (!condition()) {
            if (has_ended) throw host_failure("qemu ended before it was saved:\n" + last_lines(watchdog.console(), 8));
            std::this_thread::sleep_for(std::chrono::milliseconds(20));
        }
    };
    const auto ask = [&](const std::string& command, const Json& arguments = Json::object()) {
        const int number = monitor_.send(command, arguments);
        wait_until([&] { return monitor_.answer_to(number).has_value(); });
        return monitor_.answer_to(number).value_or(Json());
    };
    wait_until([&] { return has(watchdog.console(), ready_mark); });
    const auto devices = directory_ / "devices";
    ask("migrate", {{"uri", fmt::format("exec:cat >{0}.part && mv {0}.part {0}", shell_quote(devices.string()))}});
    wait_until([&] {
        const auto status = ask("query-migrate").value("status", "");
        if (status == "failed") throw host_failure("qemu could not save the machine");
        return status == "completed" && fs::exists(devices);
    });
    // What it wrote to its root is lost, so the state may rest on no more than the superblock, which stays in memory.
    for (const auto& drive : ask("query-blockstats")) {
        if (drive.at("stats").at("wr_bytes") > 4 * kib) throw host_failure("the appliance has written to its disk");
    }
}

SavedState::SavedState(const LeanAppliance& appliance, const MachineModel& model, const Scratch& scratch)
    : states_(appliance.states), key_(state_key(appliance, model)), scratch_(scratch) {}

fs::path SavedState::find(const std::function<void(const fs::path&)>& save) const {
    fs::create_directory(states_);
    const Shelf shelf(states_, key_, scratch_);
    const Seal seal({shelf.place()});
    if (seal.holds()) return shelf.pin(shelf.place());

    if (seal.exists()) log::info("the appliance's saved state is damaged");
    log::info("saving the appliance's state, so that later runs start at once");
    fs::remove_all(shelf.place());
    const auto draft = shelf.draft();
    save(draft);
    Seal({draft}).write();
    shelf.put_in_place(draft);
    return shelf.pin(shelf.place());
}

void SavedState::discard() const { fs::remove_all(Shelf(states_, key_, scratch_).place()); }

}  // namespace imagebake
