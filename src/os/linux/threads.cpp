#include "os/threads.hpp"

#include <pthread.h>
#include <sched.h>

#include "os/internal.hpp"
#include "os/linux/posix.hpp"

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

void without_signals(const std::function<void()>& start) {
    const SignalsBlocked inherited;
    start();
}

}  // namespace clcache::os
