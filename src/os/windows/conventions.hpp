#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#define CLCACHE_EXPORT __declspec(dllexport)

namespace clcache::os {

constexpr bool is_windows = true;

constexpr std::string_view list_separator = ";";

constexpr std::string_view layer_file = "clcache_layer.dll";
constexpr std::string_view courier_file = "clcache-courier.exe";
constexpr std::string_view loader_file = "OpenCL.dll";
constexpr std::string_view system_layers_folder;

/// Sockets and cryptography find their providers through SystemRoot. Without TEMP, the temporary
/// folder is that of Windows, which a user cannot write.
constexpr std::string_view library_variables = "PATH SystemRoot SystemDrive windir TEMP TMP";
constexpr std::string_view driver_variables = "USERPROFILE APPDATA LOCALAPPDATA ProgramData";
constexpr std::string_view cache_folder_variables = "LOCALAPPDATA";

constexpr std::string_view path_separators = "/\\";
constexpr bool is_separator_at(std::string_view path, size_t at) {
    return at < path.size() && path_separators.find(path[at]) != std::string_view::npos;
}
constexpr size_t drive_size(std::string_view path) {
    return path.size() >= 2 && path[1] == ':' ? 2 : 0;
}
constexpr bool has_root(std::string_view path) {
    return is_separator_at(path, 0) || drive_size(path) > 0;
}
/// It has a drive and its root, as in C:\folder, or a server, as in \\server\share.
constexpr bool is_absolute(std::string_view path) {
    return drive_size(path) > 0 ? is_separator_at(path, 2)
                                : is_separator_at(path, 0) && is_separator_at(path, 1);
}

using NativeHandle = intptr_t;
using UserId = std::string;  ///< a security identifier, such as S-1-5-18

struct Security {
    UserId owner;
    bool others_can_write = true;
    bool everyone_reads = false;
};

struct Permissions {
    enum class Kind { user_only, everyone_reads, inherited };

    static Permissions user_only() { return {Kind::user_only}; }
    static Permissions everyone_reads() { return {Kind::everyone_reads}; }
    static Permissions shared(const std::optional<Security>& /*folder*/) {
        return {Kind::inherited};
    }
    Permissions and_readers_of(const Security& file) const {
        return kind == Kind::user_only && file.everyone_reads ? everyone_reads() : *this;
    }
    Kind kind;
};

}  // namespace clcache::os
