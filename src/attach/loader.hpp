// Finding the OpenCL loader that a program would get without clcache.
#pragma once

#include "os/file.hpp"

namespace clcache {

/// The first in the dynamic linker's search that is not clcache's shim. Empty if there is none.
fs::path real_loader();
/// This also holds for the shim.
bool runs_layers(const fs::path& loader);
/// It goes by the content, because a wheel has copies of the shim in place of links to it.
bool is_shim(const fs::path& library);

}  // namespace clcache
