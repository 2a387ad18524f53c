// Waiting for another process's lease, in the cache folder or on a remote.
#pragma once

#include <algorithm>
#include <optional>
#include <stdexcept>
#include <string>

#include "util/clock.hpp"

namespace clcache {

/// What a lease shows at one moment.
struct LeaseSnapshot {
    std::string holder;
    std::string heartbeat;  ///< differs after each renewal
    /// The holder counts as dead once the heartbeat has not changed for this long. Only the
    /// waiter's own clock is used, so the hosts' clocks need not agree.
    Micros dead_after = 6s;
};

/// Returns false once the holder has released the lease, and true if it died and `take_over`
/// succeeded. `look` gives an optional snapshot. `take_over` gets the dead holder's snapshot and
/// the time for which it has failed so far, and must succeed for only one of the waiters.
bool wait_for_lease(auto look, auto take_over, Micros longest_pause) {
    std::optional<LeaseSnapshot> last;
    Stopwatch unchanged;
    bool dead = false;
    for (Micros pause = 1ms;; pause = std::min(pause * 3 / 2, longest_pause)) {
        const std::optional<LeaseSnapshot> seen = look();
        // A dead holder's successor does the same work, so the wait goes on.
        const bool new_holder = last && seen && seen->holder != last->holder;
        if (!seen || (new_holder && !dead && unchanged.elapsed() + 1s < last->dead_after))
            return false;
        if (!last || new_holder || seen->heartbeat != last->heartbeat ||
            seen->dead_after != last->dead_after)
            unchanged = {};
        last = seen;
        dead = unchanged.elapsed() >= seen->dead_after;
        if (dead && take_over(*seen, unchanged.elapsed() - seen->dead_after)) return true;
        if (unchanged.elapsed() > seen->dead_after + 3s)
            throw std::runtime_error("the lease of a dead builder cannot be replaced");
        sleep_for(pause);
    }
}

}  // namespace clcache
