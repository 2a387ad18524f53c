// Turns clcache on in a process that is already running. This is Python's `clcache.enable()`.
#include <algorithm>

#include "attach/environment.hpp"
#include "attach/linux/shim.hpp"
#include "attach/loader.hpp"
#include "os/installation.hpp"
#include "os/module.hpp"

namespace clcache {
namespace {

/// Loaders and drivers both have this function.
constexpr const char* entry_point = "clGetExtensionFunctionAddress";

/// The library whose presence means that a loader will go without the layer. Empty if none does.
std::string library_that_came_first() {
    const std::vector<os::Module> loaded = os::modules();
    const bool has_layer = std::ranges::any_of(
        loaded, [](const os::Module& module) { return module.name == os::layer_file; });
    for (const os::Module& module : loaded) {
        if (has_layer || !os::defines(module, entry_point)) continue;
        // A loader reads its list of layers at its first call, when it also loads the drivers.
        const bool is_loader = module.name.starts_with("libOpenCL");
        if (!is_loader || !runs_layers(module.path)) return module.path;
    }
    return "";
}

std::string enable(void (*set_variable)(const char*, const char*)) {
    const std::string first = library_that_came_first();
    for (const std::string& variable : session_variables()) {
        const std::string name(os::name_of(variable));
        set_variable(name.c_str(), &variable[name.size() + 1]);
    }
    if (!first.empty()) {
        return "clcache.enable() came too late, because " + first +
               " is already loaded, so builds may go uncached. Call it before anything that uses "
               "OpenCL; in a notebook, restart the kernel first.";
    }
    // The dynamic linker has read LD_LIBRARY_PATH already. But the shim has the loader's name, and
    // a library that is loaded is used for each later request by that name.
    if (needs_shim())
        os::load_symbol(os::installed_file("clcache/" CLCACHE_SHIM_FILE), entry_point);
    return "";
}

}  // namespace
}  // namespace clcache

/// The caller sets the variables, because an interpreter keeps its own copy of them. Returns a
/// sentence that says what is amiss, or an empty string.
extern "C" [[gnu::visibility("default")]] const char* clcacheEnable(
    void (*set_variable)(const char* name, const char* value)) {
    static thread_local std::string problem;
    try {
        problem = clcache::enable(set_variable);
    } catch (const std::exception& error) {
        problem = std::string("clcache could not be turned on: ") + error.what();
    }
    return problem.c_str();
}
