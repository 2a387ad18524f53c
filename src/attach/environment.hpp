// The variables that give programs the layer, on top of any others and whatever their loader.
// These functions throw if clcache's libraries are not installed beside the program.
#pragma once

#include "config/settings.hpp"

namespace clcache {

/// This process's environment, changed for one program and those that it starts.
os::Environment attaching_environment(const Settings& settings, const fs::path& channel);

/// Just the variables to set for a whole session, in which most programs use no OpenCL. Unlike
/// those for one program, they load nothing into such programs.
os::Environment session_variables();
/// Whether this process's environment has those.
bool is_on_for_session();

}  // namespace clcache
