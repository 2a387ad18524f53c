// A lease on the remote lets one machine build a program while the others wait for its entry.
//
// It is a value, created atomically, that its holder rewrites every second. Redis lets it expire
// after five; elsewhere a waiter takes over once it has seen no change for six. It passes from
// the builder to the uploader by its token. As with a local one, it only saves work.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <thread>

#include "key/request.hpp"
#include "remote/client.hpp"

namespace clcache::remote {

/// All of these throw Failure.
class Lease : NonCopyable {
public:
    /// Takes the lease, waiting for any holder. Empty if that holder finished its work, or if the
    /// entry has `arrived`.
    static std::unique_ptr<Lease> take_or_wait(Client& client, const Key& key,
                                               const std::function<bool()>& arrived);
    /// The calls that take a free lease and that end one, for sending together with others.
    static Call creation(const Key& key, const std::string& token);
    static Call removal(const Key& key);

    /// Carries on one that was created with that token.
    Lease(Client& client, const Key& key, std::string token);
    ~Lease();

    /// Whether anyone was waiting at the last renewal.
    bool is_wanted() const { return wanted_; }
    /// Stops renewing it without ending it, and returns its token.
    std::string hand_over();

private:
    void renew(const std::stop_token& stop);

    Client& client_;
    std::string name_;
    std::string token_;
    std::atomic<bool> wanted_ = false;
    std::atomic<bool> lost_ = false;  ///< after a freeze, it may be a successor's
    std::jthread heartbeat_;
};

}  // namespace clcache::remote
