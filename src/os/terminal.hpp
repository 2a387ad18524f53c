#pragma once

#include <sys/ioctl.h>

#include <cstdio>
#include <optional>

namespace clcache::os {

/// Empty if the stream is not a terminal.
inline std::optional<size_t> terminal_width(std::FILE* stream) {
    winsize size{};
    if (ioctl(fileno(stream), TIOCGWINSZ, &size) != 0) return std::nullopt;
    return size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace clcache::os
