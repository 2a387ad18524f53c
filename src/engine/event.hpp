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
    bool trouble = false;  ///< the build succeeded, but its result could not be stored

    static void fields(auto& self, auto& visit) {
        visit(self.outcome, self.reason, self.key, self.took_micros, self.saved_micros,
              self.kernels, self.detail, self.trouble);
    }
    /// One line, safe for a terminal.
    std::string to_line() const;
};

/// How the processes under `clcache run` report to it: each appends to a file that it names.
namespace run_channel {

constexpr const char* variable = "CLCACHE_RUN_CHANNEL";

enum class Message : uint8_t { attached, event };

/// Does nothing outside `clcache run`, and never throws.
void send(Message message, const Event& event = {}) noexcept;

struct Received {
    bool attached = false;
    std::vector<Event> events;
};
Received receive(const os::File& channel);

}  // namespace run_channel
}  // namespace clcache
