// Learns which work-group shapes an application launches, from the libraries that the driver loads.
#pragma once

#include <deque>
#include <set>

#include "background/jobs.hpp"
#include "os/threads.hpp"

namespace clcache::background {

class ShapeWatcher {
public:
    struct Watch {
        Job job;                           ///< gets the new shapes
        std::string program;               ///< the driver's name for it in this process, if known
        std::vector<std::string> kernels;  ///< to go by otherwise
        std::vector<std::string> held;     ///< the shapes that the entry has
    };

    /// Returns the oldest watch, which has ended, if there are now too many.
    std::optional<Watch> add(Watch watch, const driver::Behaviour& driver);
    std::deque<Watch> end_all();

private:
    /// A driver may unload libraries, so this is done at each new program and not only at the end.
    void look();

    os::Mutex mutex_;
    const driver::Behaviour* driver_ = nullptr;
    std::deque<Watch> watches_;
    std::set<std::string> seen_libraries_;
};

}  // namespace clcache::background
