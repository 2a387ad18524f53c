// Hands whatever would slow the application down to the worker, `clcache warm --pending`,
// and to the uploader.
#pragma once

#include <atomic>
#include <deque>
#include <set>

#include "background/jobs.hpp"
#include "background/uploads.hpp"
#include "remote/remote.hpp"

namespace clcache {

class Scheduler {
public:
    Scheduler(const Settings& settings, const Store& store, remote::OnDemand& remote)
        : settings_(settings), store_(store), remote_(remote) {}

    /// For a process that is there to fill the cache: it exports at once, and runs its own jobs.
    void work_in_foreground() { plan_ = Plan::foreground; }

    /// Queues the export of a binary. Returns false if the caller must export it now.
    bool export_later(const Entry& draft, const driver::Target& target);
    /// Has a child process build the recipe and export it, and waits for the binary. That is empty
    /// if no child can do it. If the child dies of it, this sets the key aside and throws
    /// Uncacheable.
    std::string export_in_child(const Entry& draft, const driver::Target& target,
                                const Recipe& recipe);
    /// Arranges for an entry to gain native code, or the shapes that this process launches.
    /// `program` is the driver's name for it in this process, where that is known.
    void improve(const Entry& entry, const driver::Target& target, const std::string& program);

    /// Whether an entry that is stored now will soon be on the remote.
    bool uploads_soon();
    /// Arranges for that, if there is a remote to write to.
    void upload(const Key& key, Upload upload = {});

    /// Notes the shapes whose libraries are loaded. A driver may unload them, so ask now and then.
    void look_for_shapes();
    /// At the end of the process.
    void finish() noexcept;

private:
    enum class Plan {
        undecided,
        background,  ///< a worker does the jobs
        at_exit,     ///< a worker would die with us: wait for exports now, and wait for the rest at
                     ///< exit
        queue_only,
        foreground,
        nobody,  ///< there is no clcache executable
    };

    struct Watch {
        Job job;
        std::string program;
        std::vector<std::string> kernels;  ///< to go by where the program's id is not known
        std::vector<std::string> held;     ///< the shapes that the entry has
    };

    Plan plan();
    void watch(Watch watch, const driver::Target& target);
    void start_unless_alive(const std::string& lease, const std::string& flag,
                            std::atomic<int64_t>& last_start, bool with_remote) const;
    bool submit(Job job);
    void submit_shapes(Watch& watch);
    void do_jobs_and_wait();

    const Settings& settings_;
    const Store& store_;
    remote::OnDemand& remote_;
    std::atomic<Plan> plan_ = Plan::undecided;
    std::atomic<const driver::Behaviour*> shapes_driver_ = nullptr;
    std::atomic<int> submitter_ = 0;
    std::atomic<int64_t> worker_started_ = 0;
    std::atomic<int64_t> uploader_started_ = 0;

    // Under os::lock_tables.
    std::deque<Watch> watches_;
    std::set<std::string, std::less<>> seen_libraries_;
};

}  // namespace clcache
