// The shim stands in front of a loader that ignores layers, and runs them itself.
#pragma once

#include "attach/linux/attach.h"
#include "os/file.hpp"

namespace clcache {

#ifdef CLCACHE_HAS_SHIM
constexpr bool has_shim = true;
#else
constexpr bool has_shim = false;
#endif
/// Whether the shim has to stand in front of the loader that programs get here, and can.
bool needs_shim();
/// It goes by the content, because a wheel has copies of the shim in place of links to it.
bool is_shim(const fs::path& library);

}  // namespace clcache
