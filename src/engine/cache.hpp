#pragma once

#include <map>
#include <memory>

#include "background/build_ahead.hpp"
#include "engine/event.hpp"
#include "engine/sequence_recorder.hpp"
#include "store/write_behind.hpp"

namespace clcache {

/// A store with its settings, as one process sees it.
class Cache {
public:
    /// The one that the user's settings describe. Null if caching is off.
    static const std::shared_ptr<Cache>& of_process();

    /// One for an application. Null if caching is off.
    static std::shared_ptr<Cache> open(Settings chosen);

    explicit Cache(Settings chosen) : store(std::move(chosen)) {}

    /// Throws Uncacheable.
    const driver::Target& target(cl_device_id device);

    void report(const Event& event) noexcept;
    /// Of what this process has reported.
    Tally tally() const;
    /// Call this at the end of the process. Some drivers compile at launches, so only then is it
    /// known what an entry should hold.
    void finish() noexcept;

    const Store store;
    const Settings& settings = store.settings;
    WriteBehind write_behind{store};
    remote::OnDemand remote{store};
    background::Scheduler scheduler{store, remote};
    engine::SequenceRecorder sequence{store, remote, scheduler};
    background::BuildAhead build_ahead{store};
    std::function<void(const Event&)> observer;
    /// Only an application's builds go into the statistics, and have a sequence.
    bool is_applications = true;
    bool takes_leases = true;  ///< which others wait for
    std::string application;   ///< to name in entries, in place of this process

private:
    mutable os::Mutex mutex_;
    std::map<cl_device_id, driver::Target> targets_;
    Tally tally_;
};

}  // namespace clcache
