// Uses the library's functions beyond OpenCL, one scenario at a time.
#include <cinttypes>
#include <clcache/clcache.hpp>

#include "common.hpp"

namespace {

std::string source(int value) {
    return "kernel void k(global int* out) { out[0] = " + std::to_string(value) + "; }";
}

cl_program built(cl_program program) {
    check(clBuildProgram(program, 0, nullptr, "", nullptr, nullptr), "clBuildProgram");
    return program;
}

void outcomes(const Machine& machine) {
    std::printf("%d", clcacheGetOutcome(machine.program(source(1))));
    for (const bool enabled : {true, true, false}) {
        cl_program program = machine.program(source(1));
        check(clcacheSetCaching(program, enabled ? CL_TRUE : CL_FALSE), "clcacheSetCaching");
        std::printf(" %d", clcacheGetOutcome(built(program)));
    }
    clcache_counters counters{};
    check(clcacheGetCounters(nullptr, &counters), "clcacheGetCounters");
    std::printf(", %" PRIu64 " %" PRIu64 " %" PRIu64 "\n", counters.hits, counters.misses,
                counters.uncached);
}

void own_cache(const Machine& machine) {
    cl_program program = nullptr;
    {
        const clcache::OwnCache cache({{"dir", "own"}, {"record", "0"}, {"worker", "off"}});
        built(cache.create(machine.context, source(2)));
        program = cache.create(machine.context, source(2));
        std::printf("%" PRIu64 " miss\n", cache.counters().misses);
    }
    std::printf("%s, ", machine.run(built(program)).c_str());  // a program outlives the handle
    std::printf("%d\n", clcacheGetOutcome(program));
    built(machine.program(source(3)));

    const std::array<const char*, 3> bad = {"worker", "sometimes", nullptr};
    cl_int status = CL_SUCCESS;
    std::printf("%d\n", clcacheOpen(bad.data(), &status) == nullptr ? status : 0);
}

void background(const Machine& machine) {
    cl_program first = machine.program(source(4));
    clcache::BackgroundBuild running(first);
    std::printf("done at once: %d\n", static_cast<int>(running.done()));
    {
        std::vector<clcache::BackgroundBuild> cancelled;
        for (int i = 0; i < 500; ++i) {
            cl_program program = machine.program(source(100 + i));
            cancelled.emplace_back(program);
            clReleaseProgram(program);
        }
    }
    const cl_int status = running.finish();
    std::printf("%d: %s\n", status, machine.run(first).c_str());
    std::printf("%d\n", clcache::BackgroundBuild(machine.program("not a program")).finish());

    // The process ends while this one is running.
    clcacheStartBuild(machine.program(source(5)), 0, nullptr, nullptr, nullptr);
    std::this_thread::sleep_for(std::chrono::milliseconds(300));
}

/// More builds are queued than can have started when the process exits.
std::vector<clcache_build> unfinished;

void start_many(const Machine& machine) {
    for (unsigned i = 0; i < std::thread::hardware_concurrency() + 2; ++i) {
        cl_program program = machine.program(source(200 + static_cast<int>(i)));
        unfinished.push_back(clcacheStartBuild(program, 0, nullptr, nullptr, nullptr));
    }
}

/// It is registered before the driver is loaded, and so runs after the driver's own destructors.
void finish_at_exit() {
    if (unfinished.empty()) return;
    while (clcacheIsBuildDone(unfinished.back()) == CL_FALSE)
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
    cl_int worst = CL_SUCCESS;
    for (clcache_build build : unfinished) worst = std::min(worst, clcacheFinishBuild(build));
    std::printf("%d\n", worst);
}

}  // namespace

int main(int /*count*/, char** words) try {
    const std::string scenario = words[1];
    std::atexit(finish_at_exit);
    (scenario == "outcomes"         ? outcomes
     : scenario == "own_cache"      ? own_cache
     : scenario == "finish_at_exit" ? start_many
                                    : background)(Machine());
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
