#include <doctest/doctest.h>

#include "background/ahead_plan.hpp"

using namespace clcache;
using background::AheadPlan;

namespace {

Sequence::Build build_of(uint8_t number, Micros took = 1s) {
    return {
        .key = {number}, .program = {number}, .build_micros = static_cast<uint64_t>(took / 1us)};
}

Sequence sequence_of(const std::vector<uint8_t>& numbers) {
    Sequence sequence;
    for (const uint8_t number : numbers) sequence.builds.push_back(build_of(number));
    return sequence;
}

/// All that the plan gives to one builder now.
std::vector<int> take_all(AheadPlan& plan) {
    std::vector<int> numbers;
    while (const std::optional<Sequence::Build> build = plan.take_next(1))
        numbers.push_back(build->key[0]);
    return numbers;
}

}  // namespace

TEST_CASE("a sequence is kept only if it has something new, and the oldest gives way") {
    Sequences known;
    CHECK_FALSE(known.add(sequence_of({1})));
    CHECK(known.add(sequence_of({1, 2})));
    CHECK(known.add(sequence_of({1, 2, 3})));
    CHECK_FALSE(known.add(sequence_of({3, 1})));
    CHECK(known.list.size() == 1);
    for (uint8_t number = 10; number < 10 + Sequences::max_count; ++number)
        known.add(sequence_of({1, number}));
    CHECK(known.list.size() == Sequences::max_count);
    CHECK_FALSE(known.has(sequence_of({1, 2})));
}

TEST_CASE("sequences that are cut short, too long or another application's are none") {
    const Key name = {7};
    const std::string bytes = Sequences{{sequence_of({1, 2})}}.to_bytes(name);
    CHECK(Sequences::from_bytes(bytes, name).has(sequence_of({1, 2})));
    CHECK(Sequences::from_bytes(bytes.substr(1), name).list.empty());
    CHECK(Sequences::from_bytes(bytes, Key{8}).list.empty());
    const Sequences endless{{sequence_of(std::vector<uint8_t>(20 * Sequence::max_builds))}};
    CHECK(Sequences::from_bytes(endless.to_bytes(name), name).list.empty());
}

TEST_CASE("builders lead by two programs, and by more once the application has followed") {
    AheadPlan plan(build_of(0), sequence_of({1, 2, 3, 4, 5, 6, 7, 8}),
                   AheadPlan::Order::as_the_application);
    CHECK(take_all(plan) == std::vector{1, 2});
    plan.reached({1});
    plan.reached({2});
    CHECK(take_all(plan) == std::vector{3, 4, 5});
}

TEST_CASE("nothing is built while the application asks for programs that it did not before") {
    AheadPlan plan(build_of(0), sequence_of({1, 2, 3, 4}), AheadPlan::Order::as_the_application);
    plan.reached({99});
    CHECK(take_all(plan).empty());
    plan.reached({2});
    CHECK(take_all(plan) == std::vector{3, 4});
}

TEST_CASE("slow builders start from the end, and quick builds are left to the application") {
    Sequence rest = sequence_of({1, 2, 3});
    rest.builds.push_back(build_of(4, 5ms));
    AheadPlan plan(build_of(0), rest, AheadPlan::Order::from_the_end);
    CHECK(take_all(plan) == std::vector{3, 2});
    CHECK(plan.left() == 1);
}
