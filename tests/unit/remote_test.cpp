#include "remote/time_budget.hpp"
#include "scratch.hpp"
#include "store/entry.hpp"

using namespace clcache;
using remote::TimeBudget;

TEST_CASE("a silent remote costs a busy process under three seconds in an hour") {
    TimeBudget budget;
    Micros lost{};
    int attempts = 0;
    for (Micros now = 1h; now < 2h; now += 100ms) {
        const Micros left = budget.left(now);
        if (left == 0us) continue;
        budget.spend(left, now += left);
        lost += left;
        ++attempts;
    }
    CHECK(lost < 3s);
    CHECK(attempts == 6);
}

TEST_CASE("prompt answers are free, waits that overlap count once, and hits earn time back") {
    TimeBudget budget;
    Micros now = 1h;
    for (int i = 0; i < 10'000; ++i) budget.answered(300ms, now += 1s);
    CHECK(budget.left(now) == TimeBudget::usual);
    now += 1s;
    for (int thread = 0; thread < 16; ++thread) budget.answered(500ms, now);
    CHECK(budget.left(now) == TimeBudget::usual - 500ms);
    budget.earn(1min);
    CHECK(budget.left(now) == TimeBudget::usual);
}

TEST_CASE("an entry improves on another only if it loses nothing") {
    const auto with = [](std::vector<std::string> shapes, const char* native = "") {
        return Entry{.description = {.shapes = std::move(shapes)}, .native = {native}};
    };
    CHECK(with({"a", "b"}).improves_on(with({"b"})));
    CHECK(with({}, "cubin").improves_on(with({})));
    CHECK_FALSE(with({"a"}).improves_on(with({"a"})));
    CHECK_FALSE(with({"a", "c"}).improves_on(with({"b"})));
    CHECK_FALSE(with({}).improves_on(with({}, "cubin")));
}
