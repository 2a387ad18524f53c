// What `clcache run` says at the end. All of it goes to standard error.
#pragma once

#include "config/settings.hpp"
#include "engine/event.hpp"

namespace clcache::cli {

struct Run {
    std::vector<run_channel::Received> messages;
    uint64_t began_micros = 0;
    uint64_t took_micros = 0;
    std::set<Key> not_stored_yet;
    bool is_one_rank = false;  ///< of an MPI job

    bool attached() const { return !messages.empty(); }
    Tally tally() const;
    size_t own_binaries() const;
    /// The events that have that flag set.
    size_t count(bool Event::* flag) const;
};

/// One line or, with `report`, where the start-up went as well.
void print_summary(const Settings& settings, const Run& run, bool report, bool json);

}  // namespace clcache::cli
