// Threads, as a guest in someone else's application: none of its signals is delivered to them.
#pragma once

#include <csignal>
#include <functional>
#include <mutex>
#include <thread>

#include "util/clock.hpp"

namespace clcache::os {

/// Blocks all signals for this thread while it lives. Threads that start meanwhile inherit that.
class SignalsBlocked {
public:
    SignalsBlocked();
    SignalsBlocked(const SignalsBlocked&) = delete;
    SignalsBlocked& operator=(const SignalsBlocked&) = delete;
    ~SignalsBlocked();

private:
    sigset_t before_{};
};

/// Those that this thread may run on.
unsigned processor_count();

std::jthread thread_without_signals(std::function<void(const std::stop_token&)> body);

/// A thread that calls `step` after each `interval`, whatever that throws.
std::jthread repeat(Micros interval, std::function<void(const std::stop_token&)> step);

/// Calls `work` with each number below `count`, on up to eight processors, of which each is worth
/// starting for `batch` calls. If a call throws, so does this, once all threads have ended.
void in_parallel(size_t count, size_t batch, const std::function<void(size_t)>& work);

/// The lock for short updates of process-wide tables. It stays usable in a forked child.
/// Never call the driver or the application while holding it.
std::unique_lock<std::mutex> lock_tables();

}  // namespace clcache::os
