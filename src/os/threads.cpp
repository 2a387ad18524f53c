#include "os/threads.hpp"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <future>
#include <vector>

namespace clcache::os {

SignalsBlocked::SignalsBlocked() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before_);
}

SignalsBlocked::~SignalsBlocked() {
    pthread_sigmask(SIG_SETMASK, &before_, nullptr);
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

void in_parallel(size_t count, size_t batch, const std::function<void(size_t)>& work) {
    std::atomic<size_t> next = 0;
    const auto take_turns = [&] {
        for (size_t number = next++; number < count; number = next++) work(number);
    };
    std::vector<std::future<void>> helpers;
    if (const size_t threads = std::min<size_t>({count / batch, processor_count(), 8});
        threads > 1) {
        const SignalsBlocked inherited;
        while (helpers.size() + 1 < threads)  // deferred, where no thread can be started
            helpers.push_back(std::async(std::launch::async | std::launch::deferred, take_turns));
    }
    take_turns();
    for (std::future<void>& helper : helpers) helper.get();
}

std::unique_lock<std::mutex> lock_tables() {
    static std::mutex mutex;
    [[maybe_unused]] static const int registered =
        pthread_atfork([] { mutex.lock(); }, [] { mutex.unlock(); }, [] { mutex.unlock(); });
    return std::unique_lock(mutex);
}

}  // namespace clcache::os
