#include "os/resources.hpp"

#include "os/threads.hpp"
#include "os/windows/win32.hpp"

namespace clcache::os {
namespace {

/// `get_times` is GetProcessTimes or GetThreadTimes.
std::optional<Micros> time_used(auto get_times, HANDLE subject) {
    FILETIME started{};
    FILETIME ended{};
    FILETIME kernel{};
    FILETIME user{};
    if (get_times(subject, &started, &ended, &kernel, &user) == 0) return std::nullopt;
    const auto ticks = [](FILETIME time) {
        return int64_t{time.dwHighDateTime} << 32 | time.dwLowDateTime;
    };
    return Micros((ticks(kernel) + ticks(user)) / 10);
}

}  // namespace

unsigned usable_processors() {
    return processor_count();
}

uint64_t free_memory() {
    MEMORYSTATUSEX memory{sizeof memory};
    GlobalMemoryStatusEx(&memory);
    return std::min(memory.ullAvailPhys, memory.ullAvailPageFile);
}

std::optional<Micros> processor_time(int process) {
    const OwnedHandle handle(
        OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION, FALSE, static_cast<DWORD>(process)));
    return handle && is_running(process) ? time_used(GetProcessTimes, handle.get()) : std::nullopt;
}

Micros thread_time() {
    return time_used(GetThreadTimes, GetCurrentThread()).value_or(0us);
}

void yield_memory_first() {}  // Windows ends no process for want of memory

}  // namespace clcache::os
