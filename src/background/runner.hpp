// A runner is a helper process with one driver loaded, which does one job after another.
#pragma once

#include "background/jobs.hpp"
#include "os/helper.hpp"

namespace clcache::background {

struct RunnerRequest {
    Job job;
    /// With a recipe, the runner returns the binary. Without, it uses and fills the store.
    std::string recipe;
    bool beside_application = true;  ///< then it leaves a GPU in exclusive mode alone
    static void fields(auto& self, auto& visit) {
        visit(self.job, self.recipe, self.beside_application);
    }
};

struct JobResult {
    enum class Code : uint8_t { done, failed, out_of_memory, died, timed_out };
    Code code = Code::done;
    std::string text;    ///< the binary that was asked for, or what went wrong
    bool spent = false;  ///< the runner has requested shapes, and cannot do another job
    static void fields(auto& self, auto& visit) { visit(self.code, self.text, self.spent); }
};

/// Starts a runner for a job's driver and variables, and reuses it while those stay the same.
class Runner {
public:
    Runner(const Settings& settings, os::Launch launch) : settings_(settings), launch_(launch) {}
    JobResult run(const RunnerRequest& request, Micros timeout);

private:
    JobResult ask(const RunnerRequest& request, Micros timeout);

    const Settings& settings_;
    os::Launch launch_;
    std::optional<os::Helper> helper_;
    std::string driver_;
    size_t jobs_done_ = 0;
};

/// The runner's own side. Its first request only opens the driver.
[[noreturn]] void serve_as_runner(const Store& store);

}  // namespace clcache::background
