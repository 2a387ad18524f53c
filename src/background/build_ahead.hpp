// After a change of driver or device, an application would build all of its programs again, one
// after another. Its first such miss starts a process that has the next ones built beside it.
#pragma once

#include <atomic>

#include "os/channel.hpp"
#include "os/threads.hpp"
#include "store/sequence.hpp"

namespace clcache::background {

/// The first message to that process. Each later one is the id of a program that was reached.
struct AheadRequest {
    int application = 0;  ///< its process
    std::string lease;    ///< so that one process of a parallel job does this, and not all
    driver::Device device;
    Sequence::Build missed;
    Sequence rest;  ///< as it was built for the earlier device, whose recipes are stored
    static void fields(auto& self, auto& visit) {
        visit(self.application, self.lease, self.device, self.missed, self.rest);
    }
};

bool is_worth_building_ahead(const Sequence::Build& build);

/// The application's side. Nothing here waits or throws.
class BuildAhead {
public:
    explicit BuildAhead(const Store& store) : store_(store) {}

    /// The application is about to compile that program, for the device with that id.
    void missed(const Checksum& program, const Checksum& device_id,
                const driver::Device& device) noexcept;
    /// Call this for each program that the application asks for.
    void reached(const Checksum& program) noexcept;
    void stop() noexcept;

private:
    const Store& store_;
    std::once_flag loaded_;
    Sequences known_;  ///< before this process added its own

    os::Mutex mutex_;  ///< for the rest
    std::set<Checksum> reached_;
    std::optional<os::Channel> channel_;
    std::atomic<int> starter_ = 0;  ///< a forked child has no say
    std::optional<Stopwatch> started_;
};

}  // namespace clcache::background
