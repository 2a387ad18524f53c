// What this folder's shared files and those of each system need of one another.
#pragma once

#include "os/process.hpp"

namespace clcache::os {

/// Calls `start`. The threads that it starts get none of the application's signals.
void without_signals(const std::function<void()>& start);

/// The variables as `getenv` sees them.
Environment runtime_environment();

/// The system's temporary folder, for a process with this environment.
fs::path temporary_folder_for(const Environment& environment);
/// Kills a child that `spawn` started, unless it has ended, and says how it ended.
std::string end_child(NativeHandle child);
void remove_scratch(const fs::path& folder);

}  // namespace clcache::os
