#include "attach/loader.hpp"

#include "attach/linux/shim.hpp"
#include "os/conventions.hpp"
#include "os/memory.hpp"
#include "os/module.hpp"

namespace clcache {
namespace {

bool mentions(const fs::path& library, std::string_view text) {
    return os::search(os::read_file(library, 1 << 28).value_or(""), text);
}

}  // namespace

fs::path real_loader() {
    return os::find_library(os::loader_file, os::modules(), is_shim);
}

bool runs_layers(const fs::path& loader) {
    return mentions(loader, "OPENCL_LAYERS");
}

bool is_shim(const fs::path& library) {
    return mentions(library, CLCACHE_REAL_LOADER);
}

}  // namespace clcache

bool clcache_find_loader(char* path, size_t size) try {
    const clcache::fs::path loader = clcache::real_loader();
    std::snprintf(path, size, "%s" CLCACHE_PAST_AUDITOR "%s", loader.parent_path().c_str(),
                  loader.filename().c_str());
    return clcache::runs_layers(loader);
} catch (const std::exception&) {
    return false;
}
