#pragma once

#include <stdexcept>

namespace clcache::cli {

/// The user's mistake, which ends the command with status 2.
struct UsageError : std::runtime_error {
    using std::runtime_error::runtime_error;
};

}  // namespace clcache::cli
