// Who does background work, and when. That work never costs an application, and always gets done.
#pragma once

#include "config/settings.hpp"
#include "os/installation.hpp"

namespace clcache::background {

/// `clcache --background ROLE` starts each kind of process that docs/architecture.md shows.
constexpr const char* hidden_command = "--background";
inline std::vector<std::string> command_for(const char* role, const auto&... more) {
    return {os::installed_program().string(), hidden_command, role, more...};
}

enum class Executor {
    worker,       ///< a process that outlives the application
    application,  ///< processes that the application waits for, as a worker would die with it
    command,      ///< the jobs stay queued for `clcache warm`
    nobody,
};

struct Situation {
    WorkerMode mode = WorkerMode::automatic;
    bool writable = true;   ///< the cache folder
    bool installed = true;  ///< the `clcache` program
    bool is_warm_command = false;
    /// A container or batch job throws its cache away, and so never learns of a killed worker.
    bool uploads_from_batch_job = false;
    bool last_worker_was_killed = false;
};

constexpr Executor choose_executor(const Situation& now) {
    if (!now.writable) return Executor::nobody;
    if (now.is_warm_command || now.mode == WorkerMode::off) return Executor::command;
    if (!now.installed) return Executor::nobody;
    const bool worker_survives = !now.uploads_from_batch_job && !now.last_worker_was_killed;
    return now.mode == WorkerMode::automatic && worker_survives ? Executor::worker
                                                                : Executor::application;
}

/// The worker leaves a job alone for this long while its application runs and may add shapes.
constexpr Micros requester_grace = 60s;
constexpr Micros longest_job = 2h;

/// How long an application waits for the work on programs that took this long to build. What is
/// not done by then goes on without it.
constexpr Micros longest_wait(Micros build_time) {
    return 30s + 10 * build_time;
}

}  // namespace clcache::background
