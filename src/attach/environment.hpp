// The variables that give programs the layer, on top of any others and whatever their loader.
// These functions throw if clcache's libraries are not installed beside the program.
#pragma once

#include "attach/attach.h"
#include "config/settings.hpp"

namespace clcache {

#ifdef CLCACHE_HAS_SHIM
constexpr bool has_shim = true;
#else
constexpr bool has_shim = false;
#endif
/// Whether the shim has to stand in front of the loader that programs get here, and can.
bool needs_shim();
/// Whether this glibc can run the auditor without harm to the program.
bool can_audit();

/// This process's environment, changed for one program and those that it starts.
os::Environment attaching_environment(const Settings& settings, const fs::path& channel);

/// Just the variables to set for a whole session, in which most programs use no OpenCL. Unlike
/// those for one program, they load nothing into such programs.
os::Environment session_variables();
/// Whether this process's environment has those.
bool is_on_for_session();

}  // namespace clcache
