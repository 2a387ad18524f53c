#include "os/threads.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <stdexcept>
#include <vector>

using namespace clcache;

static bool takes_signals() {
#ifdef _WIN32
    return false;
#else
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
    return sigismember(&blocked, SIGINT) == 0;
#endif
}

TEST_CASE("work in parallel is done once, and only the caller's thread takes signals") {
    for (const size_t count : {0U, 1U, 7U, 20'000U}) {
        std::vector<std::atomic<int>> calls(count);
        std::atomic<int> exposed = 0;
        os::in_parallel(count, 4, [&, caller = std::this_thread::get_id()](size_t i) {
            ++calls[i];
            if (std::this_thread::get_id() != caller && takes_signals()) ++exposed;
        });
        CHECK(std::all_of(calls.begin(), calls.end(), [](const auto& made) { return made == 1; }));
        CHECK(exposed == 0);
    }
}

TEST_CASE("what work in parallel throws reaches the caller") {
    const auto fail_late = [](size_t i) {
        if (i == 15'000) throw std::runtime_error("late");
    };
    CHECK_THROWS_WITH(os::in_parallel(20'000, 4, fail_late), "late");
}
