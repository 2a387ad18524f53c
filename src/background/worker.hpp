// Working through the queue of jobs.
#pragma once

#include <set>

#include "os/threads.hpp"
#include "store/store.hpp"

namespace clcache::background {

struct DrainOptions {
    unsigned parallel = os::processor_count();
    bool beside_application = false;  ///< then GPUs in exclusive mode are left alone
    std::optional<std::set<Key>> only;
};
/// Does the jobs at once, and returns when none is left or running. Returns what went wrong.
std::vector<std::string> drain(const Store& store, const DrainOptions& options = {});

/// The background worker, of which there is one for each user and host. It runs in idle time, and
/// ends when the queue is empty.
void serve_as_worker(const Store& store);

}  // namespace clcache::background
