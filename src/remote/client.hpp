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

/// Empty for ReplyCode::nothing. Throws Failure.
std::optional<std::string> value_of(Reply reply);

/// Thread-safe: calls at the same time each get a courier.
class Client {
    struct Courier {
        os::Channel channel;
        int owner = os::process_id();
        Stopwatch idle;
    };

public:
    static constexpr size_t max_idle_couriers = 8;

    Client(Handshake handshake, const TimeBudget& budget)
        : handshake_(std::move(handshake)),
          grace_for_writes_(budget.grace_for_writes()),
          budget_(budget) {}

    enum class Purpose {
        entry,
        /// For upkeep of a lease, or a wait on another's. It gets the usual time even during a
        /// rest. Only a failure counts, and not even that on a thread that can be stopped.
        lease,
    };

    /// Calls that go to the server together, and so share their round trips.
    class Batch : NonCopyable {
    public:
        /// Does not wait for the server.
        Batch(Client& client, const std::vector<Call>& calls, Purpose purpose = Purpose::entry);
        ~Batch();

        /// Waits for the reply to the call at that place, which can be taken once. Time in which
        /// data flows does not count against the budget.
        Reply take(size_t call, const std::stop_token& stop = {});
        /// Waits for the replies that nobody needs, so that the courier can be used again.
        void drain();

    private:
        Micros time_allowed() const;
        void receive(size_t wanted, const std::stop_token& stop);

        Client& client_;
        Purpose purpose_;
        std::optional<Courier> courier_;  ///< while replies are outstanding
        std::string problem_;             ///< why those that are missing will never come
        Micros to_deliver_{};
        std::vector<std::optional<Reply>> replies_;
        size_t outstanding_;
        size_t held_bytes_ = 0;
    };

    /// Empty for ReplyCode::nothing. Throws Failure.
    std::optional<std::string> call(const Call& call, Purpose purpose = Purpose::entry);
    /// Sends calls whose replies nobody waits for, at the end of the process.
    void post(const std::vector<Call>& calls);

    const Handshake& handshake() const { return handshake_; }
    void earn(Micros saved);
    /// Counts time in which another process was dealing with the remote for this one.
    void waited(Micros time);
    Micros time_left() const;

private:
    Courier take_courier();
    void give_back(Courier courier);

    Handshake handshake_;
    Micros grace_for_writes_;
    mutable os::Mutex mutex_;  ///< for the two below
    TimeBudget budget_;
    std::list<Courier> idle_;
};

}  // namespace clcache::remote
