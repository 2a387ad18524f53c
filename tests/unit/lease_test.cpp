#include <doctest/doctest.h>

#include "util/lease_wait.hpp"

using namespace clcache;

namespace {

using Snapshot = std::optional<LeaseSnapshot>;

/// A waiter on a simulated clock, so that hours pass at once.
struct Waiter {
    Waiter() { simulated_time = &now; }
    Waiter(const Waiter&) = delete;
    Waiter& operator=(const Waiter&) = delete;
    ~Waiter() { simulated_time = nullptr; }

    /// A holder that renews its lease each second until it dies.
    Snapshot held_by(const char* holder, Micros dies = 1000h) const {
        return LeaseSnapshot{holder, std::to_string(std::min(now, dies) / 1s)};
    }

    bool takes_over(auto look) {
        const auto take_over = [&](const LeaseSnapshot&, Micros) { return ++attempts > failures; };
        return wait_for_lease(look, take_over, 100ms);
    }

    Micros now{};
    int attempts = 0;
    int failures = 0;
};

}  // namespace

TEST_CASE_FIXTURE(Waiter, "a living holder is waited for however long it builds") {
    CHECK(!takes_over([&] { return now < 3h ? held_by("a") : Snapshot(); }));
    CHECK(attempts == 0);
    CHECK((now >= 3h && now <= 3h + 100ms));
}

TEST_CASE_FIXTURE(Waiter, "the end of a short build is noticed soon") {
    CHECK(!takes_over([&] { return now < 10ms ? held_by("a") : Snapshot(); }));
    CHECK(now < 16ms);
}

TEST_CASE_FIXTURE(Waiter, "a lease is taken over six seconds after its last heartbeat") {
    CHECK(takes_over([&] { return held_by("a", 20s); }));
    CHECK((now >= 26s && now <= 26s + 200ms));
}

TEST_CASE_FIXTURE(Waiter, "a new holder after a living one means that the build is done") {
    CHECK(!takes_over([&] { return held_by(now < 10s ? "a" : "b"); }));
    CHECK(now <= 10s + 100ms);
}

TEST_CASE_FIXTURE(Waiter, "who loses the race for a dead holder's lease waits for the winner") {
    failures = 1000;
    CHECK(!takes_over([&] {
        if (attempts == 0) return held_by("a", 0s);
        return now < 1min ? held_by("b") : Snapshot();
    }));
    CHECK(attempts == 1);
    CHECK(now >= 1min);
}

TEST_CASE_FIXTURE(Waiter, "a takeover is retried") {
    failures = 5;
    CHECK(takes_over([&] { return held_by("a", 0s); }));
    CHECK(now < 7s);
}

TEST_CASE_FIXTURE(Waiter, "a lease that cannot be taken over is given up on") {
    failures = 1000;
    CHECK_THROWS(takes_over([&] { return held_by("a", 0s); }));
    CHECK(now < 10s);
}
