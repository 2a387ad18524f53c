// NVIDIA's binary is PTX, which the driver compiles again at each load. It also loads a cubin,
// though it does not say so, and its own libcuda can make one.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "cl/api.hpp"

namespace clcache::driver::nvidia {

/// Whether a second process on this GPU would lock an application out. Opens no context.
bool is_exclusive(cl_device_id device);

/// Empty for a program or options that native code is not known to be right for.
/// Throws if libcuda fails.
std::optional<std::string> make_native(cl_device_id device, const std::string& ptx, std::string_view options);

}  // namespace clcache::driver::nvidia
