#pragma once

#include <string>
#include <vector>

namespace clcache::cli {

/// The flags that choose entries, as they were typed.
struct Filter {
    std::vector<std::string> keys;
    std::string device;
    std::string application;
    std::string kernel;
    std::string older_than;
    std::string newer_than;
    std::string larger_than;
    std::string smaller_than;
    bool outdated = false;

    bool operator==(const Filter&) const = default;
};

}  // namespace clcache::cli
