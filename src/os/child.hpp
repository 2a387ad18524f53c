// Running the user's program, for `clcache run`.
#pragma once

#include "os/process.hpp"

namespace clcache::os {

/// How a process ended.
struct Exit {
    bool ok() const { return native == 0; }
    bool was_killed() const;
    int native = 0;
};

/// Runs a program, found through PATH, with our streams, and passes our signals on to it. It is
/// killed if we are. Throws std::system_error if it cannot be started.
Exit run_child(const std::vector<std::string>& command, const Environment& environment);
/// Ends this process in the same way.
[[noreturn]] void exit_like(const Exit& exit);

}  // namespace clcache::os
