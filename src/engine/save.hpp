// Turns a finished build into entries.
#pragma once

#include "engine/lookup.hpp"

namespace clcache::engine {

/// Stores what `built` has for the missing keys. If they are needed `now`, the slots get their
/// entries. Throws Uncacheable.
void save_missing(Lookup& lookup, cl_program built, const cl::Devices& devices,
                  uint64_t build_micros, background::Scheduler::Need need);
/// After the driver has built from source: saves what it can, and returns the program's state.
State save_result(Lookup& lookup, cl_program built, cl_int status, uint64_t build_micros);
/// Keeps an entry from the remote in the cache folder too, if it can.
void save_fetched(const Lookup& lookup, const Lookup::Slot& slot) noexcept;

}  // namespace clcache::engine
