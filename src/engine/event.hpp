#pragma once

#include "store/journal.hpp"

namespace clcache {

/// What became of one build.
struct Event {
    Outcome outcome = Outcome::miss;
    Reason reason = Reason::none;
    Key key{};
    uint64_t took_micros = 0;
    uint64_t saved_micros = 0;
    std::string kernels;
    std::string detail;
    bool store_failed = false;        ///< the build succeeded, but its result could not be stored
    bool queued = false;              ///< a job is to store the result
    bool lacked_native_code = false;  ///< so the driver compiled the binary of this hit
    bool driver_has_cache = false;
    bool fetched = false;  ///< from the remote
    std::string remote_problem;
    bool remote_resting = false;  ///< it has cost the process all the time that it may

    static void fields(auto& self, auto& visit) {
        visit(self.outcome, self.reason, self.key, self.took_micros, self.saved_micros,
              self.kernels, self.detail, self.store_failed, self.queued, self.lacked_native_code,
              self.driver_has_cache, self.fetched, self.remote_problem, self.remote_resting);
    }
    /// One line, safe for a terminal.
    std::string to_line() const;
};

/// How the processes under `clcache run` report to it: each appends to a file that it names.
namespace run_channel {

constexpr const char* variable = "CLCACHE_RUN_CHANNEL";

/// When set, the layer times the driver's start and first launches too.
constexpr const char* timing_variable = "CLCACHE_RUN_TIMING";

enum class Message : uint8_t { attached, build, driver_start, first_launch, own_binary };

/// Does nothing outside `clcache run`, and never throws.
void send(Message message, const Event& event = {}) noexcept;

struct Received {
    Message message = Message::attached;
    uint64_t at_micros = 0;  ///< by steady_micros
    Event event;
};
std::vector<Received> receive(const os::File& channel);

}  // namespace run_channel
}  // namespace clcache
