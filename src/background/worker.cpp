#include "background/worker.hpp"

#include <atomic>
#include <format>

#include "background/policy.hpp"
#include "background/runner.hpp"
#include "store/lease.hpp"

namespace clcache::background {
namespace {

/// Returns what went wrong, if anything did, and nothing at all if another process has the job.
std::optional<std::string> run_job(const Store& store, Runner& runner, const jobs::Listed& listed,
                                   bool beside_application) {
    const Folder& folder = *store.writable();
    const std::unique_ptr<Lease> lease = Lease::try_take(folder, hex(listed.key) + ".job");
    if (!lease) return std::nullopt;
    const std::optional<Job> job = jobs::get(folder, listed.key);
    const JobResult result = job && !store.is_marked(listed.key, Item::set_aside)
                                 ? runner.run({*job, "", beside_application}, longest_job)
                                 : JobResult();
    std::string problem;
    if (result.code != JobResult::Code::done && jobs::is_queued(folder, listed.key)) {
        store.log(problem = std::format("job {:.12}: {}", hex(listed.key), result.text));
        if (result.code != JobResult::Code::out_of_memory) store.mark(listed.key, Item::job_failed);
    }
    jobs::remove(folder, listed);  // under the lease, so that nobody does it again
    return problem;
}

}  // namespace

std::vector<std::string> drain(const Store& store, const DrainOptions& options) {
    std::vector<std::string> problems;
    std::mutex problems_mutex;
    for (Micros pause = 0ms; store.writable() != nullptr; pause = 50ms) {
        std::vector<jobs::Listed> queue = jobs::list(*store.writable());
        std::erase_if(queue, [&](const jobs::Listed& job) {
            return options.only && !options.only->contains(job.key);
        });
        if (queue.empty()) break;
        sleep_for(pause);
        std::atomic<size_t> next = 0;
        os::on_threads(std::min<size_t>(options.parallel, queue.size()), [&] {
            Runner runner(store.settings, os::Launch::quiet_child);
            for (size_t i = next++; i < queue.size(); i = next++) {
                std::string problem =
                    run_job(store, runner, queue[i], options.beside_application).value_or("");
                const std::lock_guard lock(problems_mutex);
                if (!problem.empty()) problems.push_back(std::move(problem));
            }
        });
    }
    return problems;
}

void serve_as_worker(const Store& store) {
    const Folder* folder = store.writable();
    std::map<std::string, int> requesters;  // by the stamp of the job's file
    const auto is_ready = [&](const jobs::Listed& job) {
        if (requesters.size() > 4 * jobs::capacity) requesters.clear();
        const auto [known, fresh] = requesters.try_emplace(job.status.stamp());
        if (fresh) known->second = jobs::get(*folder, job.key).value_or(Job()).requester;
        return job.status.age() > requester_grace || !os::is_running(known->second);
    };
    // Looking again after the lease is gone catches a job whose maker still saw us alive.
    while (folder != nullptr && !jobs::list(*folder).empty()) {
        const std::unique_ptr<Lease> lease = Lease::try_take(*folder, jobs::worker_lease(*folder));
        if (!lease) return;
        os::use_idle_time_only();
        for (auto queue = jobs::list(*folder); !queue.empty(); queue = jobs::list(*folder)) {
            Runner runner(store.settings, os::Launch::quiet_child);  // none stays while we wait
            bool worked = false;
            for (const jobs::Listed& job : queue)
                worked |= is_ready(job) && run_job(store, runner, job, /*beside_application=*/true);
            if (!worked) sleep_for(100ms);
        }
    }
}

}  // namespace clcache::background
