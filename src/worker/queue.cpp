#include "worker/queue.hpp"

#include <csignal>

#include "os/child.hpp"
#include "store/lease.hpp"

namespace clcache::worker {
namespace {

constexpr auto requester_grace = 60s;
constexpr auto job_timeout = 2h;

enum class Result : char { done, busy, failed };

/// Jobs come from unlike processes, so each runs in a child with the environment that it recorded.
Result attempt(const Cache& cache, const jobs::Listed& listed, bool background) {
    const Folder& folder = *cache.store.writable();
    const std::unique_ptr<Lease> lease = Lease::try_take(folder, hex(listed.key) + ".job");
    if (!lease) return Result::busy;
    const std::optional<Job> job = jobs::get(folder, listed.key);
    if (!job) return Result::done;
    os::Environment environment = cache.settings.to_environment();
    environment.insert(environment.end(), job->environment.begin(), job->environment.end());
    std::vector<std::string> command = {os::own_program(), "warm", "--job", hex(listed.key)};
    if (background) command.emplace_back("--background");
    const os::Exit exit = os::run_child(command, environment);
    if (exit.ok()) {
        jobs::remove(folder, listed);  // under the lease, so that nobody does it again
        return Result::done;
    }
    cache.log("job " + hex(listed.key) + ": " + exit.describe());
    // The end of a container or batch step says nothing against the job.
    return exit.signal == SIGTERM || exit.signal == SIGINT ? Result::busy : Result::failed;
}

/// Returns how many failed, and whether any was in other hands.
std::pair<size_t, bool> run_all(const Cache& cache, const std::vector<jobs::Listed>& listed,
                                unsigned parallel, bool background) {
    size_t failed = 0;
    bool busy = false;
    os::supervise(
        listed.size(), {parallel, job_timeout},
        [&](size_t i) {
            return std::string(1, static_cast<char>(attempt(cache, listed[i], background)));
        },
        [&](size_t i, const os::ItemResult& item) {
            const auto result =
                item.failure.empty() ? static_cast<Result>(item.output.at(0)) : Result::failed;
            busy |= result == Result::busy;
            if (result == Result::busy) return;
            const Folder& folder = *cache.store.writable();
            const bool wanted = os::status(folder.jobs() / hex(listed[i].key)).has_value();
            jobs::remove(folder, listed[i]);
            if (result == Result::failed && wanted) {
                ++failed;
                cache.store.mark(listed[i].key, Item::in_place);
            }
        });
    return {failed, busy};
}

bool is_ripe(const Folder& folder, const jobs::Listed& listed,
             std::map<std::string, int>& requesters) {
    const auto [known, fresh] = requesters.try_emplace(listed.status.stamp());
    if (fresh) known->second = jobs::get(folder, listed.key).value_or(Job()).requester;
    return listed.status.age() > requester_grace || !os::is_running(known->second);
}

}  // namespace

size_t drain(const Cache& cache, unsigned parallel) {
    const Folder* folder = cache.store.writable();
    size_t failed = 0;
    while (folder != nullptr) {
        const std::vector<jobs::Listed> listed = jobs::list(*folder);
        if (listed.empty()) break;
        const auto [failures, busy] = run_all(cache, listed, parallel, false);
        failed += failures;
        if (busy) std::this_thread::sleep_for(20ms);
    }
    return failed;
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
            std::erase_if(listed, [&](const jobs::Listed& job) {
                return !is_ripe(*folder, job, requesters);
            });
            if (listed.empty() || run_all(cache, listed, 1, true).second)
                std::this_thread::sleep_for(100ms);
            if (requesters.size() > 4 * jobs::capacity) requesters.clear();
        }
    }
}

}  // namespace clcache::worker
