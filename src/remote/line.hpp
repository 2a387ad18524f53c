// Calls to the remote, through couriers that this process starts and can walk away from. So
// neither a silent server nor a hung mount can hold it up, and it loads no network library.
#pragma once

#include <list>
#include <stop_token>

#include "os/channel.hpp"
#include "remote/patience.hpp"
#include "remote/protocol.hpp"

namespace clcache::remote {

/// Thread-safe: calls at the same time each get a courier.
class Line {
public:
    /// With a `timeout`, each call may take that long. Without, all share one Patience.
    Line(Greeting greeting, std::optional<Micros> timeout);

    /// Empty for Status::nothing. Throws Failure. Time in which data flows does not count.
    std::optional<std::string> call(const Call& call);
    /// For one that the application would not be spared by giving up: upkeep of a lease, or a
    /// look at another's. It gets the full time, and only a failure counts.
    std::optional<std::string> call_aside(const Call& call, const std::stop_token& stop = {});

    const Greeting& greeting() const { return greeting_; }
    void earn(Micros saved);
    bool is_resting() const { return time_left() == 0us; }

private:
    struct Courier {
        os::Channel channel;
        int owner = os::process_id();
        Stopwatch idle;
    };

    Micros time_left() const;
    Courier take_courier();
    std::optional<std::string> exchange(const Call& call, bool aside, const std::stop_token& stop);

    Greeting greeting_;
    std::optional<Micros> timeout_;
    // Under os::lock_tables.
    Patience patience_;
    std::list<Courier> idle_;
};

}  // namespace clcache::remote
