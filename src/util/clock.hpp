#pragma once

#include <chrono>
#include <cstdint>

namespace clcache {

using namespace std::chrono_literals;
using Micros = std::chrono::microseconds;
using WallClock = std::chrono::system_clock;

class Stopwatch {
public:
    Micros elapsed() const {
        return std::chrono::duration_cast<Micros>(std::chrono::steady_clock::now() - start_);
    }
    uint64_t micros() const { return static_cast<uint64_t>(elapsed().count()); }

private:
    std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace clcache
