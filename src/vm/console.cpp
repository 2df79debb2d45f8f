#include "vm/console.h"

#include <fcntl.h>

#include "core/text.h"

namespace imagebake {

Console::Console(const fs::path& log) {
    if (!log.empty()) log_.emplace(log, O_WRONLY | O_CREAT | O_TRUNC);
}

std::string Console::add(const std::string& piece) {
    if (piece.empty()) return {};
    if (log_) log_->write(piece);
    for (auto* text : {&text_, &unfinished_}) {
        *text += piece;
        if (text->size() > 2 * mib) text->erase(0, mib);
    }
    auto whole_lines = unfinished_.substr(0, unfinished_.rfind('\n') + 1);
    unfinished_.erase(0, whole_lines.size());
    return whole_lines;
}

std::string console_tail(std::string_view console) {
    std::string plain;
    for (std::size_t i = console.size() - std::min<std::size_t>(console.size(), 16 * kib); i < console.size(); ++i) {
        if (console.substr(i).starts_with("\033[")) {
            i = std::min(console.find_first_not_of("0123456789;?=!", i + 2), console.size());
        } else {
            plain += console[i];
        }
    }
    return last_lines(join(words(plain, "\r\n"), "\n"), 25);
}

}  // namespace imagebake
