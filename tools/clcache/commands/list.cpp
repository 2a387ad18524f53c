// clcache ls and clcache purge.
#include <nlohmann/json.hpp>
#include <set>

#include "background/jobs.hpp"
#include "background/uploads.hpp"
#include "commands/commands.hpp"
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

void print_rows(const std::vector<Row>& rows, bool json) {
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
        cells.push_back({hex(row.key).substr(0, 12), kernels, row.application, row.device,
                         show_size(row.size),
                         show_duration(static_cast<uint64_t>(row.build_micros)),
                         std::to_string(row.hits), show_age(row.last_used)});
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

void remove_key(const Folder& folder, const Key& key) {
    os::list(folder.hosts(), [&](std::string_view host, const os::FileInfo&) {
        for (const char* kind : {"jobs", "loading"})
            os::remove(folder.hosts() / host / kind / hex(key));
    });
    for (const Item item : all_items) fs::remove(folder.path(key, item));
}

}  // namespace

int list(const Settings& settings, const Arguments& arguments) {
    if (arguments.purge) return purge(settings, arguments);
    if (arguments.dry_run) throw BadInput("--dry-run goes with --purge");
    const Store store(settings);
    std::vector<Row> rows = select(store, arguments.filter);
    sort_rows(rows, arguments.sort, arguments.reverse);
    print_rows(rows, arguments.json);
    if (arguments.json) return 0;
    const size_t waiting = jobs::list(own_folder(store)).size();
    warn(total_of(rows) +
         (waiting > 0 ? "; " + counted(waiting, "job") + " waiting for the worker" : ""));
    return 0;
}

int purge(const Settings& settings, const Arguments& arguments) {
    const bool filtered = arguments.filter != Filter();
    if (filtered == arguments.all) {
        throw BadInput(filtered ? "--all cannot go with a key or a filter"
                                : "name keys or a filter, or give --all to remove everything");
    }
    const Store store(settings);
    const Folder& folder = arguments.dry_run ? own_folder(store) : writable_folder(store);
    std::vector<Row> rows = select(store, arguments.filter);
    sort_rows(rows, arguments.sort, arguments.reverse);
    if (arguments.json || arguments.dry_run) print_rows(rows, arguments.json);

    if (!arguments.dry_run && os::status(folder.entries())) {
        std::set<Key> keys;
        for (const Row& row : rows) keys.insert(row.key);
        if (arguments.all) {
            // Also what no listing shows: damaged entries, recipes, marks and jobs.
            folder.for_each_item(
                [&](const Key& key, Item, const os::FileInfo&) { keys.insert(key); });
            for (const jobs::Listed& job : jobs::list(folder)) keys.insert(job.key);
            os::remove(folder.index());
        }
        for (const Key& key : keys) remove_key(folder, key);
        for (const auto& [key, paths] : uploads::list(folder)) {
            if (arguments.all || keys.contains(key)) std::ranges::for_each(paths, os::remove);
        }
        std::set<KeyPrefix> gone;
        for (const Key& key : keys) gone.insert(prefix_of(key));
        journal::forget_keys(folder, gone);
        trim(folder, settings.max_size);
    }
    if (!arguments.json)
        print_line((arguments.dry_run ? "Would remove " : "Removed ") + total_of(rows) + '.');
    return 0;
}

}  // namespace clcache::cli
