#include "driver/pocl.hpp"

#include "os/process.hpp"
#include "util/text.hpp"

namespace clcache::driver::pocl {
namespace {

// The header: "poclbin", device, version, kernel count, flags, root entries, program folder.
constexpr size_t folder_offset = 36;
constexpr size_t folder_size = 41;
constexpr std::string_view uncached_prefix = "_UNCACHED_";

/// Cuts the last part off a path.
std::string_view pop(std::string_view& path) {
    const size_t slash = path.rfind('/');
    const std::string_view last = path.substr(slash + 1);
    path = path.substr(0, slash == std::string_view::npos ? 0 : slash);
    return last;
}

}  // namespace

bool cache_enabled() {
    const char* value = std::getenv("POCL_KERNEL_CACHE");
    return value == nullptr || value[0] == '1';
}

fs::path cache_folder() {
    if (const std::string named = os::variable("POCL_CACHE_DIR"); !named.empty()) return named;
    const std::string xdg = os::variable("XDG_CACHE_HOME");
    const std::string home = os::variable("HOME");
    const fs::path base = !xdg.empty() ? xdg : !home.empty() ? home + "/.cache" : "/tmp";
    return base / "pocl" / (cache_enabled() ? "kcache" : "uncached");
}

std::optional<Shape> shape_of_library(std::string_view path) {
    if (!path.ends_with(".so")) return std::nullopt;
    path.remove_suffix(3);
    const std::string_view file = pop(path);
    const std::string_view name = pop(path);
    const std::string_view kernel = pop(path);
    if (file != kernel || name.empty() || name[0] < '1' || name[0] > '9' ||
        std::count(name.begin(), name.end(), '-') < 2) {
        return std::nullopt;
    }
    return Shape{std::string(pop(path)), std::string(kernel), std::string(name)};
}

std::vector<std::string> shapes_in(std::string_view binary) {
    constexpr size_t longest_path = 1024;
    std::vector<std::string> ids;
    for (size_t at = binary.find(".so"); at != std::string_view::npos;
         at = binary.find(".so", at + 1)) {
        const size_t start = at - std::min(at, longest_path);
        if (const auto shape = shape_of_library(binary.substr(start, at + 3 - start))) {
            ids.push_back(shape->id());
        }
    }
    std::sort(ids.begin(), ids.end());
    ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
    return ids;
}

std::string folder_of(std::string_view binary) {
    if (!binary.starts_with("poclbin") || binary.size() < folder_offset + folder_size) return "";
    std::string_view folder = binary.substr(folder_offset, folder_size);
    if (folder.back() != '\0') return "";
    folder = folder.substr(0, folder.find('\0'));
    const bool hashed = folder.size() == folder_size - 1 && folder[2] == '/';
    return hashed || folder.starts_with(uncached_prefix) ? std::string(pop(folder)) : "";
}

void give_own_folder(std::string& binary) {
    if (cache_enabled() || folder_of(binary).empty()) return;
    std::string folder = std::string(uncached_prefix) + os::unique_name();
    folder.resize(folder_size);
    binary.replace(folder_offset, folder_size, folder);
}

}  // namespace clcache::driver::pocl
