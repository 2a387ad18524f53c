// Finding the OpenCL loader that a program would get without clcache.
#pragma once

#include "os/file.hpp"

namespace clcache {

/// The first in the dynamic linker's search that is not clcache's shim. Empty if there is none.
fs::path real_loader();
bool runs_layers(const fs::path& loader);

}  // namespace clcache
