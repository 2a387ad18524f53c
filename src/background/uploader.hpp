// Sends the entries that the remote is owed. That is not the worker's job, as the worker serves
// unlike processes and is told none of their secrets.
#pragma once

#include "engine/cache.hpp"

namespace clcache::worker {

/// Sends all that is ready, if there is a remote to write to. Its faults are told, and fail
/// nothing. An application that waits for this at its exit gives the time that it can still `spare`
/// for a slow remote.
void send_uploads(const Cache& cache, std::optional<Micros> spare = {});

/// The background uploader: one for each user, host and remote. It stays while a job that it waits
/// for is queued. After a failure it tries again for some minutes.
void serve_uploads(const Cache& cache);

}  // namespace clcache::worker
