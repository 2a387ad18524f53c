#include "store/write_behind.hpp"

#include "os/process.hpp"

namespace clcache {

int WriteBehind::running(int change) {
    const auto lock = mutex_.hold();
    if (std::exchange(process_, os::process_id()) != os::process_id()) running_ = 0;
    return running_ += change;
}

void WriteBehind::add(const std::function<void()>& write) noexcept {
    constexpr int max_threads = 8;
    if (!on_ || running() >= max_threads) return write();
    running(+1);
    try {
        os::thread_without_signals([this, own = write](const std::stop_token&) mutable {
            std::exchange(own, nullptr)();  // closing its files is part of the work
            running(-1);
        }).detach();
    } catch (const std::exception&) {
        running(-1);
        write();
    }
}

void WriteBehind::wait() noexcept {
    while (on_ && running() > 0) sleep_for(1ms);
}

}  // namespace clcache
