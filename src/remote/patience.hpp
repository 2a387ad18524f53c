#pragma once

#include <algorithm>

#include "util/clock.hpp"

namespace clcache::remote {

/// The time that an application can spare for a remote that does not help. Once that is spent the
/// remote rests, for longer each time, and then gets a moment to show that it has recovered.
class Patience {
public:
    static constexpr Micros full = 1700ms;
    static constexpr Micros moment = 250ms;
    static constexpr Micros first_rest = 10s;
    /// A good answer that takes no longer is free, so that any number of misses can be asked about.
    static constexpr Micros prompt = 25ms;

    /// Zero during a rest.
    Micros left(Micros now) const { return now < rests_until_ ? 0us : left_; }

    void spend(Micros time, Micros now) {
        if (now < rests_until_) return;
        left_ -= time;
        if (left_ > prompt) return;
        left_ = moment;
        rests_until_ = now + next_rest_;
        next_rest_ = std::min<Micros>(next_rest_ * 4, 6h);
    }

    /// For the build time that a hit saved.
    void earn(Micros time) {
        left_ = std::min(left_ + time, full);
        if (left_ == full) *this = {};
    }

private:
    Micros left_ = full;
    Micros rests_until_{};
    Micros next_rest_ = first_rest;
};

}  // namespace clcache::remote
