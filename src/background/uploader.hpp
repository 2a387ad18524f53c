// Sends the entries that the remote is owed. That is not the worker's job, as the worker serves
// unlike processes and is told none of their secrets.
#pragma once

#include <set>

#include "store/store.hpp"

namespace clcache::background {

struct UploadOptions {
    /// The time that an application, which waits for this at its exit, can spare for a slow remote.
    std::optional<Micros> spare;
    std::optional<std::set<Key>> only;
};
/// Sends all that is ready, if there is a remote to write to. A fault gives only a warning.
void send_uploads(const Store& store, const UploadOptions& options = {});

/// The background uploader, of which there is one for each user, host and remote. It stays while a
/// job that it waits for is queued. After a failure it tries again for some minutes.
void serve_as_uploader(const Store& store);

}  // namespace clcache::background
