// On Windows the layer gets into a program only through the Khronos loader: by OPENCL_LAYERS, which
// that ignores in an elevated process, or by the registry.
#include "attach/environment.hpp"
#include "attach/loader.hpp"
#include "attach/windows/registration.hpp"
#include "os/installation.hpp"
#include "os/memory.hpp"
#include "os/module.hpp"
#include "os/users.hpp"
#include "os/windows/win32.hpp"
#include "util/text.hpp"

namespace clcache {
namespace {

/// Older loaders read paths in the system's code page, so a folder that is not ASCII goes by its
/// short name.
fs::path layer_path() {
    fs::path layer = os::installed_file(os::layer_file);
    if (std::ranges::all_of(layer.native(), [](wchar_t c) { return c < 128; })) return layer;
    const fs::path folder = os::text_from([&](wchar_t* buffer, DWORD size) {
        return GetShortPathNameW(layer.parent_path().c_str(), buffer, size);
    });
    return folder.empty() ? layer : folder / os::layer_file;
}

std::vector<std::string> registered_layers() {
    std::vector<std::string> ours;
    for (const std::string& value : os::registry_values(os::layers_registry_key)) {
        // A path may hold an equals sign, and the four bytes of a priority follow the last.
        const std::string path = value.substr(0, value.size() - std::min<size_t>(value.size(), 5));
        if (lower(path).ends_with(os::layer_file)) ours.push_back(path);
    }
    return ours;
}

void require_changed(LSTATUS error) {
    if (error == ERROR_ACCESS_DENIED)
        throw std::runtime_error(
            "only an administrator can change the list of layers: use an elevated prompt");
    if (error != ERROR_SUCCESS)
        os::fail(os::wide(os::layers_registry_key), static_cast<DWORD>(error));
}

}  // namespace

os::Environment session_variables() {
    return {layers_variable(layer_path())};
}

os::Environment program_variables() {
    return session_variables();
}

fs::path real_loader() {
    return os::find_library(os::loader_file);
}

bool runs_layers(const fs::path& loader) {
    return os::search(os::read_file(loader, 1 << 28).value_or(""), "clInitLayer");
}

bool is_registered() {
    return std::ranges::any_of(
        registered_layers(), [](const std::string& path) { return os::status(path).has_value(); });
}

std::string obstacle_to_attaching() {
    if (const fs::path loader = real_loader(); !loader.empty() && !runs_layers(loader))
        return loader.string() +
               " ignores layers. Put a Khronos OpenCL.dll that supports them beside the program";
    if (os::is_elevated() && !is_registered())
        return "this prompt is elevated, and there the OpenCL loader ignores OPENCL_LAYERS. Use an "
               "ordinary prompt, or run `clcache register`";
    return "";
}

std::string describe_loader() {
    program_variables();  // which throws if a file is missing
    if (const std::string obstacle = obstacle_to_attaching(); !obstacle.empty())
        throw std::runtime_error(obstacle);
    const fs::path loader = real_loader();
    return loader.empty() ? "the system has none, so programs must bring their own"
                          : loader.string() + " supports layers";
}

std::string register_layer() {
    // Whoever can replace these files could run code in every user's programs.
    const fs::path layer = layer_path();
    for (const fs::path& path : {layer, layer.parent_path(), os::installed_program(),
                                 os::installed_file(os::courier_file)}) {
        const os::Security security = os::security_of(path).value();
        const os::User owner = os::User::owner_of(security);
        if (os::others_can_write(path, security) ||
            (!owner.is_administrator() && owner != os::User::current()))
            throw std::runtime_error(
                path.string() +
                " can be changed by other users: move clcache into Program Files first");
    }
    unregister_layer();
    const DWORD priority = 1000;  // the layer with the highest is called first
    require_changed(RegSetKeyValueW(HKEY_LOCAL_MACHINE, os::wide(os::layers_registry_key).c_str(),
                                    layer.c_str(), REG_DWORD, &priority, sizeof priority));
    return layer.string();
}

std::vector<std::string> unregister_layer() {
    std::vector<std::string> paths = registered_layers();
    for (const std::string& path : paths)
        require_changed(RegDeleteKeyValueW(
            HKEY_LOCAL_MACHINE, os::wide(os::layers_registry_key).c_str(), os::wide(path).c_str()));
    return paths;
}

}  // namespace clcache
