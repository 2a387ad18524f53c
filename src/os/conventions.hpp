// The names, places and types that differ between operating systems. The header for Linux says what
// each one means.
#pragma once

#ifdef _WIN32
#include "os/windows/conventions.hpp"
#else
#include "os/linux/conventions.hpp"
#endif

namespace clcache::os {

/// On Windows, each value under this key names a layer for all programs.
constexpr std::string_view layers_registry_key = R"(SOFTWARE\Khronos\OpenCL\Layers)";

/// Chooses between two values, such as the names of a driver's libraries.
constexpr std::string_view by_system(std::string_view on_linux, std::string_view on_windows) {
    return is_windows ? on_windows : on_linux;
}

}  // namespace clcache::os
