#include "os/threads.hpp"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <vector>

#include "os/internal.hpp"

namespace clcache::os {

std::jthread thread_without_signals(std::function<void(const std::stop_token&)> body) {
    std::jthread thread;
    without_signals([&] { thread = std::jthread(std::move(body)); });
    return thread;
}

std::jthread repeat(Micros interval, std::function<void(const std::stop_token&)> step) {
    return thread_without_signals([interval, step = std::move(step)](const std::stop_token& stop) {
        std::mutex mutex;
        std::unique_lock lock(mutex);
        std::condition_variable_any sleep;
        while (!sleep.wait_for(lock, stop, interval, [&] { return stop.stop_requested(); })) {
            try {
                step(stop);
            } catch (const std::exception&) {  // the next one may go better
            }
        }
    });
}

std::future<void> start_task(std::function<void()> work) {
    std::future<void> task;
    without_signals(
        [&] { task = std::async(std::launch::async | std::launch::deferred, std::move(work)); });
    return task;
}

void on_threads(size_t count, const std::function<void()>& body) {
    std::vector<std::future<void>> others;
    while (others.size() + 1 < count) others.push_back(start_task(body));
    body();
    for (std::future<void>& other : others) other.get();
}

void in_parallel(size_t count, size_t batch, const std::function<void(size_t)>& work) {
    std::atomic<size_t> next = 0;
    on_threads(std::min<size_t>(count / batch, 8), [&] {
        for (size_t number = next++; number < count; number = next++) work(number);
    });
}

}  // namespace clcache::os
