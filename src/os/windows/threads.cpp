#include "os/threads.hpp"

#include <bit>

#include "os/internal.hpp"
#include "os/windows/win32.hpp"

namespace clcache::os {

/// A DLL may release its programs at the exit, when a thread that held the mutex is gone for good.
void Mutex::lock() {
    if (!is_exiting()) mutex_.lock();
}

void Mutex::unlock() {
    if (!is_exiting()) mutex_.unlock();
}

unsigned processor_count() {
    DWORD_PTR allowed = 0;
    DWORD_PTR all = 0;
    GetProcessAffinityMask(GetCurrentProcess(), &allowed, &all);
    // The masks are empty for a process that spans several groups of processors.
    return allowed != 0 ? static_cast<unsigned>(std::popcount(allowed))
                        : GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
}

void without_signals(const std::function<void()>& start) {
    start();
}

}  // namespace clcache::os
