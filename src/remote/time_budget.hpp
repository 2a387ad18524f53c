#pragma once

#include <algorithm>

#include "util/clock.hpp"

namespace clcache::remote {

/// The time that a process can spare for a remote that does not help. Once that is spent the remote
/// rests, for longer each time, and then gets a moment to show that it has recovered.
class TimeBudget {
public:
    static constexpr Micros usual = 1700ms;
    static constexpr Micros moment = 250ms;
    static constexpr Micros first_rest = 10s;

    /// A good answer within `prompt` is free, so that a healthy remote can be asked any number of
    /// times. The default suits an application, and allows for a server on another continent.
    explicit TimeBudget(Micros full = usual, Micros prompt = 400ms)
        : full_(full), prompt_(prompt) {}
    /// For work that no build waits for: only failures use it up, and a success restores it.
    static TimeBudget for_each_call(Micros timeout) { return TimeBudget(timeout, timeout); }

    /// More for a write, unless an application waits: a sound server may first have to make room.
    Micros grace_for_writes() const { return is_for_each_call() ? 15s : 0s; }
    /// Zero during a rest.
    Micros left(Micros now) const { return now < rests_until_ ? 0us : left_; }

    void answered(Micros took, Micros now) {
        if (is_for_each_call()) return earn(full_);
        if (took > prompt_) spend(took, now);
    }

    /// Time in which several threads waited counts once.
    void spend(Micros time, Micros now) {
        if (now < rests_until_) return;
        left_ -= std::min(time, now - spent_until_);
        spent_until_ = now;
        if (left_ > moment / 10) return;
        left_ = moment;
        rests_until_ = now + next_rest_;
        next_rest_ = std::min<Micros>(next_rest_ * 4, 6h);
    }

    /// For the build time that a hit saved.
    void earn(Micros time) {
        left_ += time;
        if (left_ >= full_) *this = TimeBudget(full_, prompt_);
    }

private:
    bool is_for_each_call() const { return prompt_ == full_; }

    Micros full_;
    Micros prompt_;
    Micros left_ = full_;
    Micros spent_until_{};
    Micros rests_until_{};
    Micros next_rest_ = first_rest;
};

}  // namespace clcache::remote
