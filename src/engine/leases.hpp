#pragma once

#include "engine/cache.hpp"
#include "store/lease.hpp"

namespace clcache::engine {

/// The leases that one call holds while it builds, in the cache folder and on the remote.
class BuildLeases {
public:
    explicit BuildLeases(Cache& cache) : cache_(cache) {}

    /// Takes the key's lease in the cache folder, unless its entry has `arrived` meanwhile.
    void take_or_wait(const Key& key, const std::function<bool()>& arrived);
    /// The same on the remote. Null if that has no entry. `device` is as in a Sequence.
    remote::Fetched* fetch_or_take(const Key& key, const Checksum& device);
    /// Null if the remote was not asked.
    const remote::Remote::Response* response(const Key& key) const;

    bool holds(const Key& key) const { return local_.contains(key); }
    /// Whether anyone, here or elsewhere, is waiting for the entry.
    bool is_wanted(const Key& key) const;
    /// Gives up renewing the remote's lease, for the uploader to go on. Returns its token, if any.
    std::string hand_over(const Key& key);
    void release(const Key& key) { local_.erase(key); }
    void release_all();

private:
    Cache& cache_;
    std::map<Key, std::unique_ptr<Lease>> local_;
    std::map<Key, remote::Remote::Response> responses_;
};

}  // namespace clcache::engine
