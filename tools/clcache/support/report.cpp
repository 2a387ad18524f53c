#include "support/report.hpp"

#include <nlohmann/json.hpp>

#include <format>

#include "support/layout.hpp"
#include "util/text.hpp"

namespace clcache::cli {
namespace {

using run_channel::Message;

std::string summary(const Settings& settings, const Run& run) {
    if (settings.disable) return "not caching: CLCACHE_DISABLE is set";
    if (!run.attached()) {
        return "could not attach: the program made no call to an OpenCL loader that has a driver. "
               "It may not use "
               "OpenCL, or be linked statically or straight to a driver, be set-uid, or clear its "
               "environment";
    }
    const Tally tally = run.tally();
    const size_t own = run.own_binaries();
    const std::string loaded = "loaded " + counted(own, "binary", "binaries") + " of its own";
    if (tally.hits + tally.compiled() == 0)
        return own > 0 ? "the program " + loaded + ", and compiled nothing"
                       : "the program built nothing";
    std::string line = counted(tally.hits, "hit");
    if (const auto fetched = tally.remote.find(RemoteEvent::hit); fetched != tally.remote.end())
        line += std::format(" ({} from the remote)", fetched->second);
    line += ", " + counted(tally.misses, "miss", "misses");
    if (tally.uncached_total() > 0) line += std::format(", {} uncached", tally.uncached_total());
    if (tally.failed > 0) line += std::format(", {} failed", tally.failed);
    if (tally.hits > 0) line += ", " + show_duration(tally.saved_micros) + " of compiling avoided";
    if (run.count(&Event::driver_has_cache) > 0)
        line += " (the driver's own cache, if warm, avoids that too)";
    if (const size_t lacking = run.count(&Event::lacked_native_code); lacking > 0)
        line += "; " + counted(lacking, "hit") + " had no native code, which the driver compiled";
    if (own > 0) line += "; the program " + loaded;
    if (!run.not_stored_yet.empty())
        line += "; " + counted(run.not_stored_yet.size(), "program") +
                " not stored yet (`clcache run --wait` waits for that)";
    for (const auto& [message, at, event] : run.messages) {
        if (event.store_failed) return line + " (" + printable(event.detail) + ')';
        if (!event.remote_problem.empty())
            return line + " (the remote: " + printable(event.remote_problem) + ')';
        if (event.outcome == Outcome::uncached)
            return std::format("{} ({}: {})", line, name_of(event.reason), printable(event.detail));
    }
    return line;
}

struct Span {
    std::string phase;
    uint64_t micros;
    std::string detail;
};

std::vector<Span> spans_of(const Run& run) {
    if (!run.attached()) return {};
    std::vector<Span> spans = {{"start", run.messages.front().at_micros - run.began_micros,
                                "the program's own start, and loading the drivers"},
                               {"driver", 0, "finding devices and creating contexts"}};
    uint64_t last_end = 0;
    for (const auto& [message, at, event] : run.messages) {
        if (message == Message::driver_start) spans[1].micros += event.took_micros;
        if (message == Message::build) {
            const bool keyed = event.outcome != Outcome::uncached;
            spans.push_back({std::string(name_of(event.outcome)), event.took_micros,
                             keyed ? std::format("{:.12} {:.60}", hex(event.key), event.kernels)
                                   : std::format("{}: {}", name_of(event.reason), event.detail)});
        }
        if (message == Message::first_launch) {
            // Launches that wait in a queue overlap: each counts from the end of the one before.
            spans.push_back({"launch", std::min(event.took_micros, at - std::min(at, last_end)),
                             event.kernels});
            last_end = std::max(last_end, at);
        }
    }
    return spans;
}

double seconds(uint64_t micros) {
    return static_cast<double>(micros) / 1e6;
}

/// Whether it is one build or one launch.
bool is_step(const Span& span) {
    return span.phase != "start" && span.phase != "driver";
}

/// The time by phase, the largest first.
std::vector<Span> phases_of(const std::vector<Span>& spans, uint64_t run_micros) {
    std::map<std::string, std::vector<const Span*>> by_phase;
    for (const Span& span : spans) by_phase[span.phase].push_back(&span);
    std::vector<Span> phases;
    uint64_t rest = run_micros;
    for (const auto& [phase, members] : by_phase) {
        uint64_t micros = 0;
        for (const Span* span : members) micros += span->micros;
        rest -= std::min(rest, micros);
        const size_t count = members.size();
        const std::string builds = counted(count, "build");
        phases.push_back({phase, micros,
                          !is_step(*members.front()) ? members.front()->detail
                          : phase == "launch"   ? counted(count, "first launch", "first launches") +
                                                      (count == 1 ? " of a kernel" : " of kernels")
                          : phase == "miss"     ? builds + " that missed"
                          : phase == "uncached" ? builds + " that went uncached"
                                                : builds + " that " + phase});
    }
    std::ranges::stable_sort(phases, std::greater(), &Span::micros);
    if (rest > 0) phases.push_back({"", rest, "the rest of the run"});
    return phases;
}

/// Says where the time went, and then names the slowest steps.
std::string time_report(std::vector<Span> spans, uint64_t run_micros) {
    constexpr size_t most_steps = 10;
    std::string text = std::format("the run took {}:", show_duration(run_micros));
    const auto add_line = [&](uint64_t micros, const std::string& what) {
        const std::string line = std::format("{:>9}  {}", show_duration(micros), printable(what));
        text += '\n' + cut(line, room_on(stderr));
    };
    uint64_t sum = 0;
    for (const auto& [phase, micros, detail] : phases_of(spans, run_micros)) {
        add_line(micros,
                 std::format("{:>3.0f}%  {}", 100 * seconds(micros) / seconds(run_micros), detail));
        sum += micros;
    }
    if (sum > run_micros) text += "\nThese add up to more than the run, because they overlapped.";

    std::erase_if(spans, std::not_fn(is_step));
    std::ranges::stable_sort(spans, std::greater(), &Span::micros);
    if (!spans.empty()) text += "\nThe slowest builds and first launches:";
    uint64_t unlisted = 0;
    for (size_t i = 0; i < spans.size(); ++i) {
        const auto& [phase, micros, detail] = spans[i];
        if (i < most_steps) add_line(micros, std::format("{:<8}  {}", phase, detail));
        if (i >= most_steps) unlisted += micros;
    }
    if (spans.size() > most_steps)
        add_line(unlisted,
                 std::format("in {} more, which --json lists", spans.size() - most_steps));
    return text;
}

}  // namespace

Tally Run::tally() const {
    Tally tally;
    for (const auto& [message, at, event] : messages) {
        if (message == Message::build)
            tally.add(event.outcome, event.reason, 1, event.saved_micros);
        if (event.fetched) ++tally.remote[RemoteEvent::hit];
    }
    return tally;
}

size_t Run::own_binaries() const {
    return static_cast<size_t>(
        std::ranges::count(messages, Message::own_binary, &run_channel::Received::message));
}

size_t Run::count(bool Event::* flag) const {
    return static_cast<size_t>(std::ranges::count_if(
        messages, [&](const auto& received) { return received.event.*flag; }));
}

void print_summary(const Settings& settings, const Run& run, bool report, bool json) {
    const std::vector<Span> spans = report ? spans_of(run) : std::vector<Span>();
    if (json) {
        Tally tally = run.tally();
        Json all = {{"attached", run.attached()},
                    {"hits", tally.hits},
                    {"remote_hits", tally.remote[RemoteEvent::hit]},
                    {"misses", tally.misses},
                    {"uncached", tally.uncached_total()},
                    {"failed", tally.failed},
                    {"own_binaries", run.own_binaries()},
                    {"hits_without_native_code", run.count(&Event::lacked_native_code)},
                    {"not_stored_yet", run.not_stored_yet.size()},
                    {"saved_seconds", seconds(tally.saved_micros)},
                    {"seconds", seconds(run.took_micros)}};
        for (const auto& [phase, micros, detail] : spans)
            all["report"].push_back(
                {{"phase", phase}, {"seconds", seconds(micros)}, {"detail", detail}});
        std::fputs((to_text(all) + '\n').c_str(), stderr);
        return;
    }
    if (!spans.empty()) print_message(time_report(spans, run.took_micros));
    print_message((run.is_one_rank ? "rank 0 alone: " : "") + summary(settings, run));
}

}  // namespace clcache::cli
