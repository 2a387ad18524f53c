#pragma once

#include "background/scheduler.hpp"
#include "store/sequence.hpp"

namespace clcache::engine {

/// Keeps this process's sequence of builds, in the cache folder and on the remote. A run that
/// builds nothing new writes nothing.
class SequenceRecorder {
public:
    SequenceRecorder(const Store& store, remote::OnDemand& remote, background::Scheduler& scheduler)
        : store_(store), remote_(remote), scheduler_(scheduler) {}

    /// `took` is the time that the call took. After slow ones the sequence is saved, because many
    /// applications are ended by a signal.
    void add(const Sequence::Build& build, Micros took) noexcept;
    /// Call this at the end of the process.
    void finish() noexcept;

private:
    enum class Moment { midway, end };
    void save(Moment moment);

    const Store& store_;
    remote::OnDemand& remote_;
    background::Scheduler& scheduler_;

    os::Mutex mutex_;  ///< for the rest
    Sequence sequence_;
    std::set<Key> keys_;
    Micros unsaved_time_{};
    size_t uploaded_builds_ = 0;
    Stopwatch last_upload_;
};

}  // namespace clcache::engine
