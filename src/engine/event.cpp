#include "engine/event.hpp"

#include <format>

#include "os/process.hpp"
#include "util/archive.hpp"
#include "util/text.hpp"

namespace clcache {

std::string Event::to_line() const {
    std::string line = outcome == Outcome::uncached
                           ? std::format("uncached ({})", name_of(reason))
                           : std::format("{} {:.12}", name_of(outcome), hex(key));
    line += std::format(" in {:.1f} ms", static_cast<double>(took_micros) / 1000);
    if (!kernels.empty()) line += " [" + kernels + ']';
    if (!detail.empty()) line += ": " + detail;
    if (fetched) line += " (from the remote)";
    if (!remote_problem.empty()) line += " (the remote: " + remote_problem + ')';
    return printable(line);
}

namespace run_channel {

void send(Message message, const Event& event) noexcept {
    try {
        const std::string path = os::variable(variable);
        if (!path.empty())
            os::append_to_parents_file(path, encode(message, steady_micros(), event));
    } catch (const std::exception&) {  // the summary then misses this process
    }
}

std::vector<Received> receive(const os::File& channel) {
    std::vector<Received> received;
    const std::string bytes = channel.read_all(uint64_t{1} << 32);
    try {
        Received next;
        for (Reader reader(bytes); !reader.done(); received.push_back(next))
            reader(next.message, next.at_micros, next.event);
    } catch (const Damaged&) {  // a process was killed in the middle of a message
    }
    return received;
}

}  // namespace run_channel
}  // namespace clcache
