// Entries by key in the store that CLCACHE_REMOTE names.
#pragma once

#include <mutex>

#include "remote/lease.hpp"
#include "store/store.hpp"

namespace clcache::remote {

struct Fetched {
    Entry entry;
    /// Its builder is about to improve it, so nobody else need.
    bool provisional = false;
};

class Remote {
public:
    /// Makes no connection yet. Throws BadInput if there is no remote or no secret. What
    /// happens is counted in `store`.
    Remote(const Store& store, const TimeBudget& budget);

    /// The same wherever the server and the secret are.
    const std::string& id() const { return id_; }
    Client& client() { return client_; }

    struct Response {
        std::optional<Fetched> fetched;
        std::unique_ptr<Lease> lease;
        std::string problem;
        bool resting = false;
    };
    /// For a build. One that `will_upload` waits for any other builder, or gets the lease.
    Response ask(const Key& key, bool will_upload);

    // The rest throw Failure.
    std::optional<Fetched> fetch(const Key& key, bool awaited = false);

    struct Sending {
        bool provisional = false;
        bool replace = false;  ///< whatever is there
    };
    /// Sends it without its source excerpts. False if the remote has one as good.
    bool upload(Entry entry, Sending how);

    /// Makes uploaded entries known to `list`.
    void announce(const std::vector<Key>& keys);
    std::vector<Key> list();

    /// Reads and, unless it is read-only, writes.
    void probe();

private:
    void count(const Failure& failure) const;

    const RemoteSettings& settings_;
    const Store& store_;
    std::string id_;
    Client client_;
};

/// An application's remote, opened at the first need so that a local hit pays nothing for it.
class OnDemand {
public:
    explicit OnDemand(const Store& store) : store_(store) {}
    /// Null if there is none to use. If that is for want of a secret, the first call says so.
    Remote* get();

private:
    const Store& store_;
    std::once_flag opened_;
    std::optional<Remote> remote_;
};

}  // namespace clcache::remote
