// The queue of jobs: one file for each key, in this user's folder for this host.
#pragma once

#include "store/store.hpp"

namespace clcache {

/// Asks for the best entry that can be made for a key.
struct Job {
    Key key{};
    driver::Device device;
    os::Environment environment;  ///< the variables that the driver needs, and no others
    int requester = 0;            ///< the process that may still add shapes, or 0
    std::vector<driver::Shape> shapes;
    /// An entry without its binary, so that the answers stored are those that the application
    /// got. Empty if the entry exists.
    std::string draft;

    static void fields(auto& self, auto& visit) {
        visit(self.key, self.device, self.environment, self.requester, self.shapes, self.draft);
    }
};

namespace jobs {

constexpr size_t capacity = 1000;

/// Replaces any job for the same key. Returns false if the queue is full.
bool put(const Store& store, const Job& job);
/// Empty if it is gone, damaged or another user's.
std::optional<Job> get(const Folder& folder, const Key& key);

bool is_queued(const Folder& folder, const Key& key);

struct Listed {
    Key key;
    os::FileInfo status;
};
/// Oldest first.
std::vector<Listed> list(const Folder& folder);
/// Keeps a job that was replaced since it was listed.
void remove(const Folder& folder, const Listed& job);

/// The lease that this user's worker on this host holds.
std::string worker_lease(const Folder& folder);

}  // namespace jobs
}  // namespace clcache
