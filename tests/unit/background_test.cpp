#include <doctest/doctest.h>

#include "background/policy.hpp"

using namespace clcache;
using namespace clcache::background;

TEST_CASE("a worker does the jobs unless it would die with the application") {
    CHECK(choose_executor({}) == Executor::worker);
    CHECK(choose_executor({.uploads_from_batch_job = true}) == Executor::application);
    CHECK(choose_executor({.last_worker_was_killed = true}) == Executor::application);
}

TEST_CASE("CLCACHE_WORKER overrides what the situation suggests") {
    CHECK(choose_executor({.mode = WorkerMode::application}) == Executor::application);
    CHECK(choose_executor({.mode = WorkerMode::off, .last_worker_was_killed = true}) ==
          Executor::command);
}

TEST_CASE("`clcache warm` does its own jobs") {
    CHECK(choose_executor({.is_warm_command = true}) == Executor::command);
    CHECK(choose_executor({.is_warm_command = true, .uploads_from_batch_job = true}) ==
          Executor::command);
}

TEST_CASE("no job is queued that nobody could do") {
    CHECK(choose_executor({.writable = false}) == Executor::nobody);
    CHECK(choose_executor({.mode = WorkerMode::off, .writable = false}) == Executor::nobody);
    CHECK(choose_executor({.installed = false}) == Executor::nobody);
    // A `clcache` program elsewhere may still run them.
    CHECK(choose_executor({.mode = WorkerMode::off, .installed = false}) == Executor::command);
}

TEST_CASE("an application waits for an export ten times as long as it built, and half a minute") {
    CHECK(longest_wait(0s) == 30s);
    CHECK(longest_wait(1min) == 630s);
}
