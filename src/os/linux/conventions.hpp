#pragma once

#include <optional>
#include <string_view>

/// Marks a function that a shared library offers.
#define CLCACHE_EXPORT __attribute__((visibility("default")))

namespace clcache::os {

constexpr bool is_windows = false;

constexpr std::string_view list_separator = ":";  ///< in PATH and variables like it

constexpr std::string_view layer_file = "libclcache_layer.so";
constexpr std::string_view courier_file = "clcache/clcache-courier";
constexpr std::string_view loader_file = "libOpenCL.so.1";
constexpr std::string_view system_layers_folder = "/etc/OpenCL/layers";

/// The variables that a child process needs to load the same libraries.
constexpr std::string_view library_variables = "LD_LIBRARY_PATH";
/// Those that it also needs to run a driver as this process does.
constexpr std::string_view driver_variables = "PATH HOME TMPDIR XDG_CACHE_HOME LD_PRELOAD";
/// Those from which the user's cache folder follows.
constexpr std::string_view cache_folder_variables = "XDG_CACHE_HOME or HOME";

// These work on text, because the include scanner has no time to parse each path that it tries.
constexpr std::string_view path_separators = "/";
/// Whether the path starts somewhere other than in the working folder.
constexpr bool has_root(std::string_view path) {
    return path.starts_with('/');
}
/// Whether it also means the same whatever the working folder is.
constexpr bool is_absolute(std::string_view path) {
    return has_root(path);
}
/// How much of the path's start names a drive.
constexpr size_t drive_size(std::string_view /*path*/) {
    return 0;
}

/// Stands for an open file, a channel or a child process.
using NativeHandle = int;
using UserId = unsigned;

/// Who owns a file, and who may use it. Only this folder looks inside.
struct Security {
    UserId owner = 0;
    unsigned group = 0;
    unsigned mode = 0;
};

/// Who may use a new file or folder, whatever the process's own defaults are.
struct Permissions {
    static Permissions user_only() { return {0700}; }
    static Permissions everyone_reads() { return {0755}; }
    /// For a folder that several users share: as it has them, or for a new one its group.
    static Permissions shared(const std::optional<Security>& folder) {
        return {folder ? (folder->mode & 02777) | 0700 : 02770};
    }
    Permissions and_readers_of(const Security& file) const { return {mode | (file.mode & 044)}; }
    unsigned mode;
};

}  // namespace clcache::os
