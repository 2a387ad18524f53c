// NVIDIA's binary is PTX, which the driver compiles again at each load unless its own cache has the
// result. It also loads a cubin, though it does not say so. The cubin to use is the very one that
// the OpenCL driver makes, taken from that cache. One from libcuda's linker is not the same code:
// it has other stack frames, and lets a local variable lie at the null address.
#pragma once

#include <optional>
#include <string>

#include "cl/api.hpp"
#include "os/file.hpp"

namespace clcache::driver::nvidia {

/// Whether a second process on this GPU would lock an application out. Opens no context.
bool is_exclusive(cl_device_id device);

/// Gives the driver an empty cache to fill. Make it before the driver is loaded.
class PrivateCache {
public:
    PrivateCache();

    /// What the driver has compiled this PTX to. Empty if its cache is not laid out as known.
    std::optional<std::string> cubin_of(std::string_view ptx) const;

private:
    os::TemporaryFolder folder_;
};

}  // namespace clcache::driver::nvidia
