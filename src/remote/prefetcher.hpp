// Asks for an application's next entries all at once, by its sequences on the remote. They wait in
// the courier's socket until their builds come, and are then checked like any other.
#pragma once

#include <map>
#include <mutex>

#include "remote/client.hpp"
#include "store/sequence.hpp"

namespace clcache::remote {

/// A fleet has many kinds of device, so an application's sequences for each have their own name.
std::string sequences_name(const Key& application, const Checksum& device);

/// Thread-safe. In a forked child it does nothing.
class Prefetcher {
public:
    Prefetcher(Client& client, const Store& store) : client_(client), store_(store) {}

    /// The call that gets the sequences for that device, the first time that this is asked.
    std::optional<Call> call_for_sequences(const Checksum& device);
    void learn(const Checksum& device, const Reply& sequences);
    /// Whether the remote was asked for sequences, and lacked this one.
    bool remote_lacks(const Sequence& sequence);

    /// Asks for the entries that follow the key in a sequence, and that are not here yet.
    void fetch_after(const Key& key, const Checksum& device);
    /// The value under the key, if it was asked for and has come or is coming.
    std::optional<std::string> take(const Key& key);

private:
    struct Window {
        std::map<Key, size_t> places;
        std::unique_ptr<Client::Batch> batch;
    };

    /// Does not own the lock in a forked child, where another thread may have left it held.
    std::unique_lock<std::mutex> hold();
    bool is_here(const Key& key) const;

    Client& client_;
    const Store& store_;
    const int process_ = os::process_id();
    std::mutex mutex_;
    std::map<Checksum, Sequences> by_device_;
    std::set<Key> requested_;
    std::list<Window> windows_;
};

}  // namespace clcache::remote
