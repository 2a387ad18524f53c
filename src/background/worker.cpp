#include "background/worker.hpp"

#include <csignal>
#include <thread>

#include "background/runner.hpp"
#include "os/child.hpp"
#include "os/installation.hpp"
#include "store/lease.hpp"

namespace clcache::worker {
namespace {

constexpr auto requester_grace = 60s;

enum class Result : char { done, busy, failed };

/// Jobs come from unlike processes, so each runs in a child with the environment that it recorded.
os::Exit run_in_child(const Cache& cache, const Job& job, bool background) {
    os::Environment environment = cache.settings.to_environment();
    environment.insert(environment.end(), job.environment.begin(), job.environment.end());
    std::vector<std::string> command = {os::installed_program(), "warm", "--job", hex(job.key)};
    if (background) command.emplace_back("--background");
    return os::run_child(command, environment);
}

Result attempt(const Cache& cache, const jobs::Listed& listed, bool background) {
    const Folder& folder = *cache.store.writable();
    const std::unique_ptr<Lease> lease = Lease::try_take(folder, hex(listed.key) + ".job");
    if (!lease) return Result::busy;
    const std::optional<Job> job = jobs::get(folder, listed.key);
    const os::Exit exit = job ? run_in_child(cache, *job, background) : os::Exit();
    // These were meant for us, as at the end of a batch step, and say nothing against the job.
    if (exit.signal == SIGTERM || exit.signal == SIGINT) os::exit_like(exit);

    const bool failed = !exit.ok() && os::status(folder.jobs() / hex(listed.key));  // not purged
    if (failed) {
        cache.log("job " + hex(listed.key) + ": " + exit.describe());
        // An entry that exists still serves, without the improvement.
        const bool fatal = exit.crashed() && !os::status(folder.path(listed.key, Item::entry));
        if (exit.code != status_try_again)
            cache.store.mark(listed.key, fatal ? Item::set_aside : Item::job_failed);
    }
    jobs::remove(folder, listed);  // under the lease, so that nobody does it again
    return failed ? Result::failed : Result::done;
}

bool is_ripe(const Folder& folder, const jobs::Listed& listed,
             std::map<std::string, int>& requesters) {
    const auto [known, fresh] = requesters.try_emplace(listed.status.stamp());
    if (fresh) known->second = jobs::get(folder, listed.key).value_or(Job()).requester;
    return listed.status.age() > requester_grace || !os::is_running(known->second);
}

}  // namespace

size_t drain(const Cache& cache, unsigned parallel, bool beside) {
    const Folder* folder = cache.store.writable();
    if (folder == nullptr) return 0;
    size_t failed = 0;
    for (auto listed = jobs::list(*folder); !listed.empty(); listed = jobs::list(*folder)) {
        bool busy = false;
        os::supervise(
            listed.size(), {parallel, std::nullopt},
            [&](size_t i) {
                return std::string(1, static_cast<char>(attempt(cache, listed[i], beside)));
            },
            [&](size_t, const os::ItemResult& item) {
                if (!item.failure.empty())
                    throw std::runtime_error("the jobs cannot be run: " + item.failure);
                const auto result = static_cast<Result>(item.output.at(0));
                busy |= result == Result::busy;
                failed += result == Result::failed ? 1 : 0;
            });
        if (busy) std::this_thread::sleep_for(50ms);
    }
    return failed;
}

void hurry(const Cache& cache, const Key& key) {
    const Folder* folder = cache.store.writable();
    const auto status = folder != nullptr ? os::status(folder->jobs() / hex(key)) : std::nullopt;
    if (status) attempt(cache, {key, *status}, true);
}

void serve(const Cache& cache) {
    const Folder* folder = cache.store.writable();
    if (folder == nullptr) return;
    os::lower_priority();
    std::map<std::string, int> requesters;
    // Looking again after the lease is gone catches a job whose maker still saw us alive.
    while (!jobs::list(*folder).empty()) {
        const std::unique_ptr<Lease> lease = Lease::try_take(*folder, jobs::worker_lease(*folder));
        if (!lease) return;
        for (auto listed = jobs::list(*folder); !listed.empty(); listed = jobs::list(*folder)) {
            bool worked = false;
            for (const jobs::Listed& job : listed) {
                worked |=
                    is_ripe(*folder, job, requesters) && attempt(cache, job, true) != Result::busy;
            }
            if (!worked) std::this_thread::sleep_for(100ms);
            if (requesters.size() > 4 * jobs::capacity) requesters.clear();
        }
    }
}

}  // namespace clcache::worker
