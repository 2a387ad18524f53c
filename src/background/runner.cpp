#include "background/runner.hpp"

#include "background/policy.hpp"
#include "util/archive.hpp"
#include "util/text.hpp"

namespace clcache::background {

using Code = JobResult::Code;

JobResult Runner::ask(const RunnerRequest& request, Micros timeout) {
    if (const auto reply = helper_->call(encode(request), timeout))
        return decode<JobResult>(*reply);
    return {helper_->is_alive() ? Code::timed_out : Code::died, helper_->stop()};
}

JobResult Runner::run(const RunnerRequest& request, Micros timeout) {
    constexpr size_t most_jobs = 256;  // drivers keep some memory for each program
    const Job& job = request.job;
    const std::string driver = encode(job.environment, job.device);
    if (!helper_ || driver != driver_ || jobs_done_ == most_jobs) {
        os::Environment environment = settings_.to_environment();
        environment.append_range(job.environment);
        helper_.emplace(command_for("runner"), environment, launch_);
        driver_ = driver;
        jobs_done_ = 0;
        JobResult opened = ask({{.device = job.device}, "", request.beside_application}, timeout);
        if (opened.code != Code::done) {
            helper_.reset();
            if (opened.code == Code::died) opened.code = Code::failed;  // not of this job
            return opened;
        }
    }
    JobResult result = ask(request, timeout);
    ++jobs_done_;
    if (result.spent || result.code != Code::done) helper_.reset();
    if (result.code == Code::done) return result;
    // An earlier job may have left the driver in a bad state.
    return jobs_done_ > 1 && result.code != Code::timed_out ? run(request, timeout) : result;
}

}  // namespace clcache::background
