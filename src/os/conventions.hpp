// The names and places that differ between operating systems.
#pragma once

#include <string_view>

namespace clcache::os {

constexpr std::string_view list_separator = ":";  ///< in PATH and variables like it

constexpr std::string_view layer_file = "libclcache_layer.so";
constexpr std::string_view courier_file = "clcache/clcache-courier";
constexpr std::string_view loader_file = "libOpenCL.so.1";
constexpr std::string_view system_layers_folder = "/etc/OpenCL/layers";

/// The variables that a child process needs to load the same libraries.
constexpr std::string_view library_variables = "LD_LIBRARY_PATH";
/// Those that it also needs to run a driver as this process does.
constexpr std::string_view driver_variables = "PATH HOME TMPDIR XDG_CACHE_HOME LD_PRELOAD";

// These work on text, because the include scanner has no time to parse each path that it tries.
constexpr bool is_absolute(std::string_view path) {
    return path.starts_with('/');
}
/// `path` must have a folder.
constexpr std::string_view folder_of(std::string_view path) {
    return path.substr(0, path.rfind('/') == 0 ? 1 : path.rfind('/'));
}

}  // namespace clcache::os
