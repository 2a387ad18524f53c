#include <nlohmann/json.hpp>

#include <format>

#include "background/jobs.hpp"
#include "background/uploads.hpp"
#include "commands/commands.hpp"
#include "store/sequence.hpp"
#include "store/trim.hpp"

namespace clcache::cli {
namespace {

struct RemoteCounter {
    RemoteEvent event;
    const char* name;
    const char* label;
};
constexpr std::array<RemoteCounter, 6> remote_counters = {{
    {RemoteEvent::hit, "hits", "hits"},
    {RemoteEvent::miss, "misses", "misses"},
    {RemoteEvent::rejected, "rejected", "entries rejected"},
    {RemoteEvent::refused, "refused", "credentials refused"},
    {RemoteEvent::failed, "errors", "errors and time-outs"},
    {RemoteEvent::upload, "uploads", "uploads"},
}};

}  // namespace

int stats(const Settings& settings, const Arguments& arguments) {
    const Store store(settings);
    const Folder& folder = arguments.zero ? writable_folder(store) : own_folder(store);
    if (arguments.zero) journal::clear(folder);
    Tally tally = journal::read(folder);
    const auto [entries, entries_size, size] = measure(folder);
    const size_t waiting = jobs::list(folder).size();
    const auto owed = std::ranges::count_if(uploads::list(folder), [&](const auto& request) {
        return !os::status(Sequences::path(folder, request.first));
    });
    std::map<std::string, uint64_t> prebuilt;
    for (const Folder& other : store.folders()) {
        if (&other != &folder) prebuilt[other.root().string()] = measure(other).entries;
    }
    const bool shares = settings.remote.is_set() || !tally.remote.empty();

    if (arguments.json) {
        Json reasons = Json::object();
        for (const auto& [reason, count] : tally.uncached)
            reasons[std::string(name_of(reason))] = count;
        Json remote = {{"address", settings.remote.address.shown()}, {"pending_uploads", owed}};
        for (const RemoteCounter& counter : remote_counters)
            remote[counter.name] = tally.remote[counter.event];
        print_json({{"hits", tally.hits},
                    {"misses", tally.misses},
                    {"failed", tally.failed},
                    {"uncached", tally.uncached_total()},
                    {"uncached_by_reason", reasons},
                    {"saved_seconds", static_cast<double>(tally.saved_micros) / 1e6},
                    {"entries", entries},
                    {"prebuilt_entries", prebuilt},
                    {"entries_size", entries_size},
                    {"size", size},
                    {"max_size", settings.max_size},
                    {"pending_jobs", waiting},
                    {"remote", remote},
                    {"dir", folder.root().string()}});
        return 0;
    }
    const uint64_t builds = tally.hits + tally.compiled();
    const auto line = [](std::string_view label, const std::string& value) {
        print_labelled(std::format("{:<26}", label), 26, value);
    };
    const auto share = [](uint64_t part, uint64_t whole) {
        return whole == 0 ? ""
                          : std::format(" ({:.1f}%)", 100.0 * static_cast<double>(part) /
                                                          static_cast<double>(whole));
    };
    const auto count = [&](uint64_t part) { return std::to_string(part) + share(part, builds); };
    line("Hits", count(tally.hits));
    line("Misses", count(tally.misses));
    line("Failed builds", count(tally.failed));
    line("Uncached", count(tally.uncached_total()));
    for (const auto& [reason, number] : tally.uncached)
        line(std::format("  {}", name_of(reason)), std::to_string(number));
    line("Compiling avoided",
         show_duration(tally.saved_micros) + ", against an empty driver cache");
    line("Entries", std::format("{} ({})", entries, show_size(entries_size)));
    line("Size", show_size(size) + " of " + show_size(settings.max_size) +
                     share(size, settings.max_size) +
                     " on disk, in whole blocks and with the index and counters");
    line("Background jobs waiting", std::to_string(waiting));
    line("Folder", folder.root().string());
    for (const auto& [path, number] : prebuilt)
        line("Prebuilt", counted(number, "entry", "entries") + " in " + path);
    if (!shares) return 0;
    line("Remote", settings.remote.is_set() ? settings.remote.address.shown() : "none at present");
    for (const RemoteCounter& counter : remote_counters)
        line(std::format("  {}", counter.label), std::to_string(tally.remote[counter.event]));
    line("  uploads waiting", std::to_string(owed));
    return 0;
}

}  // namespace clcache::cli
