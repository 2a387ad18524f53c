#pragma once

#include <optional>
#include <string>

namespace clcache::os {

/// Runs a command line that the user has written in a settings file, with no input. Returns its
/// standard output, or nothing if it failed or printed more than `limit`.
std::optional<std::string> output_of_shell(const std::string& command, size_t limit);

}  // namespace clcache::os
