#include "attach/loader.hpp"

#include "attach/attach.h"
#include "os/conventions.hpp"
#include "os/memory.hpp"
#include "os/module.hpp"

namespace clcache {

fs::path real_loader() {
    return os::find_library(os::loader_file, os::modules(), CLCACHE_SHIM_FILE);
}

bool runs_layers(const fs::path& loader) {
    return os::search(os::read_file(loader, 1 << 28).value_or(""), "OPENCL_LAYERS");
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
