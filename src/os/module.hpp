// The shared libraries that are loaded into this process.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "os/file.hpp"

namespace clcache::os {

struct Module {
    std::string path;
    std::string name;      ///< by which others ask for it; on Windows in lower case
    std::string identity;  ///< differs for each build; empty if it has none
    std::vector<std::string> dependencies;  ///< their names
    std::string search_path;                ///< for those
    std::string inherited_search_path;      ///< for those and theirs, if they have none
    uintptr_t begin = 0;
    uintptr_t first_end = 0;  ///< of the first mapping
    uintptr_t end = 0;

    bool holds(const void* address) const {
        const auto at = reinterpret_cast<uintptr_t>(address);
        return at >= begin && at < end;
    }
};

std::vector<Module> modules();
void for_each_module_path(const std::function<void(std::string_view)>& visit);
/// The file of the library or program that holds `address`.
fs::path module_path(const void* address);
/// Whether the file that the module was loaded from has since been deleted or replaced.
bool was_replaced(const Module& module);

/// The file that loading a library by this bare name would give, without loading it. Empty if there
/// is none. Of built-in search paths, those of the `askers` that depend on it are followed, or else
/// the one that they inherit from the program. On Windows, the askers' own folders come first.
fs::path find_library(std::string_view name, const std::vector<Module>& askers = {},
                      const std::function<bool(const fs::path&)>& pass_over = {});
/// Whether a loaded library defines this symbol itself.
bool defines(const Module& module, const char* symbol);
/// Loads a library for good and finds a symbol in it. Throws if either is missing.
void* load_symbol(const fs::path& library, const char* name);
/// The existing files that match a shell pattern.
std::vector<fs::path> matching(const fs::path& folder, std::string_view pattern);

}  // namespace clcache::os
