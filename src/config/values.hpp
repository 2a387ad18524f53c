// Values as people type them, in settings and in flags. All of these throw BadInput.
#pragma once

#include <stdexcept>
#include <string_view>

#include "os/file.hpp"

namespace clcache {

/// A wrong setting, flag or manifest. The command line then ends with status 2.
struct BadInput : std::runtime_error {
    using std::runtime_error::runtime_error;
};

bool parse_switch(std::string_view text);
/// "500MB", "2 GiB", "1.5g", "4096"
uint64_t parse_size(std::string_view text);
/// "90s", "12h", "30 days", "0"
Micros parse_age(std::string_view text);
/// "~/cache", "cache". The result is absolute, so that it outlasts a change of working folder.
fs::path parse_path(const std::string& text);

}  // namespace clcache
