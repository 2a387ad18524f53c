// Calls to the remote, through couriers that this process starts and can walk away from. So
// neither a silent server nor a hung mount can hold it up, and it loads no network library.
#pragma once

#include <list>
#include <stop_token>

#include "os/channel.hpp"
#include "os/threads.hpp"
#include "remote/protocol.hpp"
#include "remote/time_budget.hpp"

namespace clcache::remote {

/// What has been sent may still lie in the system's buffers, or be on its way to a disk.
constexpr Micros time_to_deliver(uint64_t size) {
    return std::min<Micros>(size / 65536 * 1s, 10s);
}

/// Thread-safe: calls at the same time each get a courier.
class Client {
public:
    Client(Handshake handshake, const TimeBudget& budget)
        : handshake_(std::move(handshake)),
          grace_for_writes_(budget.grace_for_writes()),
          budget_(budget) {}

    /// Empty for ReplyCode::nothing. Throws Failure. Time in which data flows does not count.
    std::optional<std::string> call(const Call& call);
    /// For upkeep of a lease, or a wait on another's. It gets the usual time even during a rest.
    /// Only a failure counts, and not even that on a thread that can be stopped.
    std::optional<std::string> call_for_lease(const Call& call, const std::stop_token& stop = {});

    const Handshake& handshake() const { return handshake_; }
    void earn(Micros saved);
    /// Counts time in which another process was dealing with the remote for this one.
    void waited(Micros time);
    Micros time_left() const;

private:
    struct Courier {
        os::Channel channel;
        int owner = os::process_id();
        Stopwatch idle;
    };

    enum class Purpose { entry, lease };

    Courier take_courier();
    std::optional<std::string> exchange(const Call& call, Purpose purpose,
                                        const std::stop_token& stop);

    Handshake handshake_;
    Micros grace_for_writes_;
    mutable os::Mutex mutex_;  ///< for the two below
    TimeBudget budget_;
    std::list<Courier> idle_;
};

}  // namespace clcache::remote
