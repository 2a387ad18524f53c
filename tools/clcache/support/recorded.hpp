#pragma once

#include "store/store.hpp"

namespace clcache::cli {

struct Recorded {
    Key key;
    std::string application;
    std::string options;
    std::string_view ir_format;  ///< if it was built from a binary
    WallClock::time_point when;
    std::vector<std::string> shapes;  ///< the ids of those in its entries, for any driver
};

/// One for each different build, however many devices and drivers it was recorded for, in the order
/// in which the applications asked for them.
std::vector<Recorded> recorded_builds(const Store& store, const std::string& application);

}  // namespace clcache::cli
