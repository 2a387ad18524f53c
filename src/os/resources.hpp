// How much of the machine this process may use, within the limits of its container or batch job.
#pragma once

#include <cstdint>
#include <optional>

#include "util/clock.hpp"

namespace clcache::os {

/// Those that this thread may run on, or fewer under a quota of processor time.
unsigned usable_processors();
/// The bytes that can be allocated without swapping or meeting a limit.
uint64_t free_memory();
/// The processor time that all threads of a process have used. Empty if it has ended.
std::optional<Micros> processor_time(int process);
/// The processor time that this thread has used.
Micros thread_time();
/// If memory runs out, the system is to end this process and its children before any other.
void yield_memory_first();

}  // namespace clcache::os
