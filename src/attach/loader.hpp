// Finding the OpenCL loader that a program would get without clcache.
#pragma once

#include "os/file.hpp"

namespace clcache {

/// The first in the system's search that is not clcache's shim. Empty if there is none.
fs::path real_loader();
/// This also holds for the shim.
bool runs_layers(const fs::path& loader);

/// For `clcache doctor`: says how the layer gets past that loader. Throws if it cannot.
std::string describe_loader();
/// For `clcache run`: what kept the layer from a program, where that is known. Otherwise empty.
std::string obstacle_to_attaching();

}  // namespace clcache
