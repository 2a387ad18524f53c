#include "os/threads.hpp"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <vector>

#include "os/posix.hpp"

namespace clcache::os {

/// Each holder of a Mutex locks it for reading, and a fork locks it for writing.
static pthread_rwlock_t fork_lock = PTHREAD_RWLOCK_INITIALIZER;

void Mutex::lock() {
    [[maybe_unused]] static const int registered = pthread_atfork(
        [] { pthread_rwlock_wrlock(&fork_lock); }, [] { pthread_rwlock_unlock(&fork_lock); },
        [] { pthread_rwlock_init(&fork_lock, nullptr); });
    pthread_rwlock_rdlock(&fork_lock);
    mutex_.lock();
}

void Mutex::unlock() {
    mutex_.unlock();
    pthread_rwlock_unlock(&fork_lock);
}

unsigned processor_count() {
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0
               ? static_cast<unsigned>(CPU_COUNT(&allowed))
               : 1;
}

std::jthread thread_without_signals(std::function<void(const std::stop_token&)> body) {
    const SignalsBlocked inherited;
    return std::jthread(std::move(body));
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
    const SignalsBlocked inherited;
    return std::async(std::launch::async | std::launch::deferred, std::move(work));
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
