#include "background/ahead_plan.hpp"

#include "background/build_ahead.hpp"

namespace clcache::background {

AheadPlan::AheadPlan(const Sequence::Build& missed, Sequence rest, Order order)
    : builds_(std::move(rest.builds)), order_(order), first_(missed.program) {
    for (const Sequence::Build& build : builds_)
        states_.push_back(is_worth_building_ahead(build) ? State::open : State::passed);
}

void AheadPlan::reached(const Checksum& program) {
    const auto found = std::ranges::find(builds_, program, &Sequence::Build::program);
    on_course_ = found != builds_.end() || program == first_;
    if (found == builds_.end()) return;
    const auto place = static_cast<size_t>(found - builds_.begin());
    if (std::exchange(states_[place], State::passed) == State::passed) return;
    ++reached_;
    position_ = place + 1;
}

std::optional<Sequence::Build> AheadPlan::take_next(unsigned builders) {
    if (!on_course_) return std::nullopt;
    // What is built and then not asked for is lost. So the builders' lead is at most two programs
    // each, or else as many each as the application has turned out to need so far.
    size_t lead = 0;
    for (size_t step = 0; step < builds_.size(); ++step) {
        const size_t place = order_ == Order::from_the_end ? builds_.size() - 1 - step
                                                           : (position_ + step) % builds_.size();
        if (states_[place] == State::open) {
            if (lead >= builders * std::max<size_t>(reached_, 2)) break;
            states_[place] = State::taken;
            return builds_[place];
        }
        if (states_[place] == State::taken) ++lead;
    }
    return std::nullopt;
}

size_t AheadPlan::left() const {
    return static_cast<size_t>(std::ranges::count(states_, State::open));
}

}  // namespace clcache::background
