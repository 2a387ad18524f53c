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

// For the files of each system.

/// The items of a variable's list, less any that an outer `clcache run` put there.
std::vector<std::string> others_in(const char* variable, std::string_view ours);
/// The path of one of clcache's files, as an item for such a list.
std::string listable_path(const fs::path& file);
/// The OPENCL_LAYERS variable, with the layer in that file.
std::string layers_variable(const fs::path& layer);
/// The variables to set for one program.
os::Environment program_variables();
/// Whether every program gets the layer, whatever its variables.
bool is_registered();

}  // namespace clcache
