#pragma once

#include <chrono>
#include <cstdint>
#include <thread>

namespace clcache {

using namespace std::chrono_literals;
using Micros = std::chrono::microseconds;
using WallClock = std::chrono::system_clock;

/// A unit test sets this, and time then passes only by `sleep_for`, at once.
inline thread_local Micros* simulated_time = nullptr;

/// On a clock that all processes of one machine share, and that never jumps.
inline uint64_t steady_micros() {
    return static_cast<uint64_t>(simulated_time != nullptr
                                     ? simulated_time->count()
                                     : std::chrono::steady_clock::now().time_since_epoch() / 1us);
}

inline void sleep_for(Micros time) {
    if (simulated_time == nullptr) return std::this_thread::sleep_for(time);
    *simulated_time += time;
}

inline int64_t unix_micros() {
    return WallClock::now().time_since_epoch() / 1us;
}

class Stopwatch {
public:
    uint64_t micros() const { return steady_micros() - start_; }
    Micros elapsed() const { return Micros(micros()); }

private:
    uint64_t start_ = steady_micros();
};

}  // namespace clcache
