// Threads, as a guest in someone else's application: none of its signals is delivered to them.
#pragma once

#include <functional>
#include <future>
#include <mutex>
#include <thread>

#include "util/clock.hpp"

namespace clcache::os {

/// A mutex that stays usable in a forked child, because a fork waits until none is held. So hold
/// one only briefly, and never across a call to the driver or the application.
class Mutex {
public:
    void lock();
    void unlock();
    std::unique_lock<Mutex> hold() { return std::unique_lock(*this); }

private:
    std::mutex mutex_;
};

/// The number of processors that this thread may run on.
unsigned processor_count();

std::jthread thread_without_signals(std::function<void(const std::stop_token&)> body);

/// A thread that calls `step` after each `interval`, whatever that throws.
std::jthread repeat(Micros interval, std::function<void(const std::stop_token&)> step);

/// Starts `work` on another thread. Where none can be started, waiting for the result runs it.
std::future<void> start_task(std::function<void()> work);

/// Runs `body` on that many threads, this one included. If one throws, so does this, once all
/// have ended.
void on_threads(size_t count, const std::function<void()>& body);
/// Calls `work` with each number below `count`, on up to eight threads, of which each is worth
/// starting for `batch` calls. They may outnumber the processors, as work on files often waits.
void in_parallel(size_t count, size_t batch, const std::function<void(size_t)>& work);

}  // namespace clcache::os
