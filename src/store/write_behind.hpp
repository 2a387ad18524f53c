#pragma once

#include <functional>

#include "os/threads.hpp"
#include "store/store.hpp"

namespace clcache {

/// The writes that follow a hit. On a network file system they take longer than the hit itself, so
/// there they are done on other threads, and the application goes on.
class WriteBehind : NonCopyable {
public:
    explicit WriteBehind(const Store& store)
        : on_(store.writable() != nullptr && store.writable()->is_on_network()) {}
    ~WriteBehind() { wait(); }

    bool is_on() const { return on_; }
    /// `write` must not throw.
    void add(const std::function<void()>& write) noexcept;
    void wait() noexcept;

private:
    /// A forked child has none of its parent's threads.
    int running(int change = 0);

    const bool on_;
    os::Mutex mutex_;  ///< for the two below
    int process_ = 0;
    int running_ = 0;
};

}  // namespace clcache
