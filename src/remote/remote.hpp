// Entries by key in the store that CLCACHE_REMOTE names.
#pragma once

#include <mutex>

#include "remote/lease.hpp"
#include "remote/prefetcher.hpp"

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
    struct Question {
        Key key{};
        /// Then it waits for any other builder, or gets the lease.
        bool will_upload = false;
        /// As an application's sequences name it. With one, the next entries are fetched ahead.
        std::optional<Checksum> device;
    };
    /// For a build. Unless another machine is building it, this takes one round trip at most.
    Response ask(const Question& question);
    Prefetcher& prefetcher() { return prefetcher_; }
    /// Call this at the end of the process.
    void finish() noexcept;

    // The rest throw Failure.
    std::optional<Fetched> fetch(const Key& key);
    /// Decodes the value that a key had.
    static std::optional<Fetched> entry_in(const std::optional<std::string>& value, const Key& key);

    struct Sending {
        bool provisional = false;
        bool replace = false;  ///< whatever is there
    };
    /// Sends it without its source excerpts. False if the remote has one as good.
    bool upload(Entry entry, Sending how);

    /// Adds an application's sequences to those that the remote has.
    void upload(const Sequences& sequences, const Key& name);

    /// Makes uploaded entries known to `list`.
    void announce(const std::vector<Key>& keys);
    std::vector<Key> list();

    /// Reads and, unless it is read-only, writes.
    void probe();

private:
    /// A server may ignore the condition in a conditional write, which only a second one shows.
    enum class Leases { untested, test_was_written, work, fail };
    /// What one round trip gave.
    struct FirstReplies {
        Reply entry;
        std::string lease_token;  ///< if this took the lease
    };

    FirstReplies ask_at_once(const Question& question, bool with_lease);
    std::vector<Call> take_removals();
    void count(const Failure& failure) const;

    const RemoteSettings& settings_;
    const Store& store_;
    std::string id_;
    Client client_;
    Prefetcher prefetcher_{client_, store_};
    std::atomic<Leases> leases_;
    os::Mutex mutex_;
    /// Of leases that turned out not to be needed. Those hold nobody up, so they can wait.
    std::vector<Call> removals_;
};

/// An application's remote, opened at the first need so that a local hit pays nothing for it.
class OnDemand {
public:
    explicit OnDemand(const Store& store) : store_(store) {}
    /// Null if there is none to use. If that is for want of a secret, the first call says so.
    Remote* get();
    /// Null until `get` has opened it.
    Remote* if_open() const { return open_; }

private:
    const Store& store_;
    std::once_flag opened_;
    std::optional<Remote> remote_;
    std::atomic<Remote*> open_ = nullptr;
};

}  // namespace clcache::remote
