#pragma once

#include "engine/cache.hpp"

namespace clcache::worker {

/// Does all jobs, and returns when none is left or running. Returns the number that failed.
/// `beside` an application, GPUs in exclusive mode are left alone.
size_t drain(const Cache& cache, unsigned parallel, bool beside = false);

/// Does one job at once, unless it is being done.
void hurry(const Cache& cache, const Key& key);

/// The background worker: one for each user and host. It leaves an application alone until that
/// has ended or run for a minute, and ends when the queue is empty.
void serve(const Cache& cache);

}  // namespace clcache::worker
