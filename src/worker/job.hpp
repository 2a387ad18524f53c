#pragma once

#include "engine/cache.hpp"

namespace clcache::worker {

/// Does one queued job, in a process that has the job's environment and no driver loaded yet.
/// It computes the key again, and stores only under a key that matches. Throws if it cannot.
void run_job(Cache& cache, const Key& key, bool background);

}  // namespace clcache::worker
