#pragma once

#include "engine/cache.hpp"

namespace clcache::worker {

/// Does one queued job, in a process that has the job's environment and no driver loaded yet.
/// It computes the key again, and stores only under a key that matches. Throws if it cannot.
void run_job(Cache& cache, const Key& key, bool background);

/// The child's side of `Scheduler::export_in_child`.
void export_for_parent(Cache& cache);

/// How a job's process ends when memory was short, which says nothing against the job.
constexpr int status_try_again = 75;

}  // namespace clcache::worker
