// Which program to build ahead next. The plan follows the application, so that little is lost when
// that takes another way than last time.
#pragma once

#include "store/sequence.hpp"

namespace clcache::background {

class AheadPlan {
public:
    enum class Order {
        as_the_application,
        /// For builders that are slower than the application, which should never have to wait.
        from_the_end,
    };

    /// The application is building `missed`, and `rest` followed that last time.
    AheadPlan(const Sequence::Build& missed, Sequence rest, Order order);

    void reached(const Checksum& program);
    /// Empty if that many builders should wait for the application.
    std::optional<Sequence::Build> take_next(unsigned builders);
    /// How many builds may still be taken.
    size_t left() const;

private:
    enum class State { open, taken, passed };

    std::vector<Sequence::Build> builds_;
    std::vector<State> states_;
    Order order_;
    size_t position_ = 0;  ///< just after the last one that the application reached
    size_t reached_ = 1;
    Checksum first_;
    bool on_course_ = true;
};

}  // namespace clcache::background
