#pragma once

#include <chrono>
#include <cstdint>

namespace clcache {

using namespace std::chrono_literals;
using Micros = std::chrono::microseconds;
using WallClock = std::chrono::system_clock;

/// On a clock that all processes of one machine share, and that never jumps.
inline uint64_t steady_micros() {
    return static_cast<uint64_t>(std::chrono::steady_clock::now().time_since_epoch() / 1us);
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
