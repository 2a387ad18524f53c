// An application's side of background work: it queues jobs and uploads, and starts their processes.
#pragma once

#include <atomic>

#include "background/policy.hpp"
#include "background/shapes.hpp"
#include "background/uploads.hpp"
#include "remote/remote.hpp"

namespace clcache::background {

class Scheduler {
public:
    Scheduler(const Store& store, remote::OnDemand& remote) : store_(store), remote_(remote) {}

    /// Set in a helper of `clcache warm`, which exports by itself, and adds these shapes.
    std::optional<std::vector<std::string>> warm_shapes;

    enum class Need { now, later };
    /// Has another process do an export that compiles. Returns the binary, an empty one if the job
    /// was queued, or nothing if the caller must export by itself. Throws Uncacheable if the export
    /// kills that process.
    std::optional<std::string> export_elsewhere(const Entry& draft, const Recipe& recipe,
                                                Need need);
    /// Arranges for an entry to gain native code, or the shapes that this process launches.
    /// `program` is the driver's name for it in this process, where that is known.
    void improve(const Entry& entry, const driver::Target& target, const std::string& program);

    /// Whether an entry that is stored now will soon be on the remote.
    bool uploads_soon();
    /// Arranges for that, if there is a remote to write to.
    void upload(const Key& key, Upload upload = {});

    /// Call this at the end of the process.
    void finish() noexcept;

private:
    Executor executor();
    void start_unless_alive(const char* role, const std::string& lease,
                            Settings::Secrets secrets = Settings::Secrets::left_out);
    bool submit(Job job);
    void submit_shapes(Job job);
    void queue_export(const Entry& draft);
    void watch(ShapeWatcher::Watch watch);
    void wait_for_own_work();

    const Store& store_;
    remote::OnDemand& remote_;
    ShapeWatcher shapes_;
    std::once_flag chosen_;
    Executor executor_ = Executor::nobody;
    std::atomic<uint64_t> build_micros_ = 0;  ///< of the programs that may need work

    os::Mutex mutex_;                           ///< for the two below
    std::map<std::string, Stopwatch> started_;  ///< by role
    std::map<int, std::set<Key>> own_work_;     ///< by process, as a forked child has its own
};

}  // namespace clcache::background
