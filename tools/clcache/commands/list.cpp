// clcache ls and clcache purge.
#include <nlohmann/json.hpp>
#include <set>

#include "background/jobs.hpp"
#include "background/uploads.hpp"
#include "commands/commands.hpp"
#include "os/threads.hpp"
#include "store/trim.hpp"

namespace clcache::cli {
namespace {

void sort_rows(std::vector<Row>& rows, const std::string& by, bool reverse) {
    const auto sort = [&](auto member, auto order) {
        std::ranges::stable_sort(rows, order, member);
    };
    if (by == "used") sort(&Row::last_used, std::greater());
    if (by == "created") sort(&Row::created, std::greater());
    if (by == "size") sort(&Row::size, std::greater());
    if (by == "time") sort(&Row::build_micros, std::greater());
    if (by == "hits") sort(&Row::hits, std::greater());
    if (by == "kernel") sort(&Row::kernels, std::less());
    if (by == "application") sort(&Row::application, std::less());
    if (by == "device") sort(&Row::device, std::less());
    if (reverse) std::ranges::reverse(rows);
}

void print_rows(const Store& store, const std::vector<Row>& rows, bool json) {
    if (json) {
        // An object a line: a hundred thousand of them need not be held at once.
        fmt::print("[");
        for (const Row& row : rows)
            fmt::print("{}\n{}", &row == &rows.front() ? "" : ",", to_text(to_json(row)));
        fmt::print("{}]\n", rows.empty() ? "" : "\n");
        return;
    }
    if (rows.empty()) return;
    std::vector<std::vector<std::string>> cells;
    cells.reserve(rows.size() + 1);
    for (const Row& row : rows) {
        std::string kernels = row.kernels;
        std::ranges::replace(kernels, ';', ',');
        if (kernels.empty()) kernels = fmt::format("({})", step_name(static_cast<Step>(row.step)));
        cells.push_back(
            {hex(row.key).substr(0, 12), kernels, row.application, row.device, show_size(row.size),
             show_duration(static_cast<uint64_t>(row.build_micros)), std::to_string(row.hits),
             row.folder == nullptr || row.folder == store.own() ? show_age(row.last_used)
                                                                : "prebuilt"});
    }
    print_table({{"KEY"},
                 {.title = "KERNELS", .shrinks = true},
                 {.title = "APPLICATION", .shrinks = true},
                 {.title = "DEVICE", .shrinks = true},
                 {.title = "SIZE", .right = true},
                 {.title = "BUILD", .right = true},
                 {.title = "HITS", .right = true},
                 {.title = "USED", .right = true}},
                std::move(cells));
}

std::string total_of(const std::vector<Row>& rows) {
    uint64_t size = 0;
    for (const Row& row : rows) size += row.size;
    return counted(rows.size(), "entry", "entries") + ", " + show_size(size);
}

/// Takes a folder or a bundle out of the filter's keys. Its name is anything that cannot be a key.
fs::path take_place(Filter& filter) {
    fs::path place;
    std::erase_if(filter.keys, [&](const std::string& word) {
        if (lower(word).find_first_not_of(hex_digits) == std::string::npos || !fs::exists(word))
            return false;
        if (!place.empty()) throw BadInput("name one folder or bundle at a time");
        if (fs::is_directory(place = word) && !fs::is_directory(place / "entries"))
            throw BadInput(word + " is not a folder that clcache has filled");
        return true;
    });
    return place;
}

/// Each host's files go first, so that no job brings an entry back.
void remove_keys(const Folder& folder, const std::set<Key>& keys) {
    os::list(folder.hosts(), [&](std::string_view host, const os::FileInfo& status) {
        if (!status.folder) return;
        for (const char* kind : {"jobs", "loading"}) {
            const fs::path place = folder.hosts() / host / kind;
            os::list(place, [&](std::string_view name, const os::FileInfo&) {
                if (const auto key = parse_digest(name); key && keys.contains(*key))
                    os::remove(place / name);
            });
        }
    });
    const std::vector<Key> numbered(keys.begin(), keys.end());
    os::in_parallel(numbered.size(), 16, [&](size_t i) {
        for (const Item item : all_items) fs::remove(folder.path(numbered[i], item));
    });
}

}  // namespace

int list(const Settings& settings, const Arguments& arguments) {
    if (arguments.purge) return purge(settings, arguments);
    if (arguments.dry_run) throw BadInput("--dry-run goes with --purge");
    Filter filter = arguments.filter;
    const fs::path place = take_place(filter);
    const bool is_bundle = !place.empty() && !fs::is_directory(place);
    const Store store(is_bundle ? settings : settings.for_publishing(place.string()));
    std::vector<Row> rows =
        select(is_bundle ? bundle_entries(place) : visible_entries(store), filter);
    sort_rows(rows, arguments.sort, arguments.reverse);
    print_rows(store, rows, arguments.json);
    if (arguments.json) return 0;
    const size_t waiting =
        place.empty() && store.own() != nullptr ? jobs::list(*store.own()).size() : 0;
    warn(total_of(rows) +
         (waiting > 0 ? "; " + counted(waiting, "job") + " waiting for the worker" : ""));
    return 0;
}

int purge(const Settings& settings, const Arguments& arguments) {
    Filter filter = arguments.filter;
    const fs::path place = take_place(filter);
    if (!place.empty() && !fs::is_directory(place))
        throw BadInput("a bundle cannot be changed: export another, with filters");
    const bool filtered = filter != Filter();
    if (filtered == arguments.all) {
        throw BadInput(filtered ? "--all cannot go with a key or a filter"
                                : "name keys or a filter, or give --all to remove everything");
    }
    const Store store(settings.for_publishing(place.string()));
    const Folder& folder = arguments.dry_run ? own_folder(store) : writable_folder(store);
    std::vector<Row> rows = select(own_entries(store), filter);
    sort_rows(rows, arguments.sort, arguments.reverse);
    if (arguments.json || arguments.dry_run) print_rows(store, rows, arguments.json);

    if (!arguments.dry_run && os::status(folder.entries())) {
        std::set<Key> keys;
        for (const Row& row : rows) keys.insert(row.key);
        if (arguments.all) {
            // Also what no listing shows: damaged entries, recipes, marks and jobs.
            for (const StoredKey& stored : folder.stored_keys()) keys.insert(stored.key);
            for (const jobs::Listed& job : jobs::list(folder)) keys.insert(job.key);
            for (const fs::path& hints : {folder.sequences(), folder.scans()}) {
                os::list(hints, [&](std::string_view name, const os::FileInfo&) {
                    if (parse_digest(name)) os::remove(hints / name);
                });
            }
            os::remove(folder.index());
            os::remove(folder.last_unstored());
        }
        remove_keys(folder, keys);
        for (const auto& [key, paths] : uploads::list(folder)) {
            if (arguments.all || keys.contains(key)) std::ranges::for_each(paths, os::remove);
        }
        std::set<KeyPrefix> gone;
        for (const Key& key : keys) gone.insert(prefix_of(key));
        if (place.empty()) {  // a prebuilt folder has no counters and no limit
            journal::forget_keys(folder, gone);
            trim(folder, settings.max_size);
        }
    }
    if (!arguments.json)
        print_line((arguments.dry_run ? "Would remove " : "Removed ") + total_of(rows) + '.');
    return 0;
}

}  // namespace clcache::cli
