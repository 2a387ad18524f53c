// A lease on the remote lets one machine build a program while the others wait for its entry.
//
// It is a value, created atomically, that its holder rewrites every second. Redis lets it expire
// after five; in a folder a waiter takes over once it has seen no change for six. It passes from
// the builder to the uploader by its token. As with a local one, it only saves work.
#pragma once

#include <memory>
#include <thread>

#include "key/request.hpp"
#include "remote/client.hpp"

namespace clcache::remote {

/// All of these throw Failure.
class Lease : NonCopyable {
public:
    /// Takes the lease, waiting for any holder. Empty if that holder finished its work.
    static std::unique_ptr<Lease> take_or_wait(Client& client, const Key& key);

    /// Carries on one that was handed over.
    Lease(Client& client, const Key& key, std::string token);
    ~Lease();

    /// Whether anyone has been waiting. False if the remote does not say.
    bool is_wanted() const;
    /// Stops renewing it without ending it, and returns its token.
    std::string hand_over();

private:
    bool is_ours(const std::optional<std::string>& value) const;

    Client& client_;
    std::string name_;
    std::string token_;
    std::jthread heartbeat_;
};

}  // namespace clcache::remote
