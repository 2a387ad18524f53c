// clcache ls and clcache purge.
#include <algorithm>
#include <set>

#include "background/jobs.hpp"
#include "background/uploads.hpp"
#include "commands/commands.hpp"
#include "os/threads.hpp"
#include "store/bundle.hpp"
#include "store/trim.hpp"

namespace clcache::cli {
namespace {

bool is_application(const Settings& settings, const std::string& name) {
    const Store store(settings);
    return std::ranges::any_of(visible_entries(store),
                               [&](const Row& row) { return row.application == name; });
}

/// Takes a folder or a bundle out of the filter's keys. Its name is anything that cannot be a key.
fs::path take_place(const Settings& settings, Filter& filter) {
    fs::path place;
    std::erase_if(filter.keys, [&](const std::string& word) {
        if (lower(word).find_first_not_of(hex_digits) == std::string::npos || !fs::exists(word))
            return false;
        const bool is_folder = fs::is_directory(word);
        const bool is_ours =
            is_folder ? fs::is_directory(fs::path(word) / "entries") : starts_as_bundle(word);
        // People often type an application's name while its file is in the working folder.
        if (!is_ours && is_application(settings, word)) return false;
        if (!place.empty()) throw BadInput("name one folder or bundle at a time");
        if (is_folder && !is_ours)
            throw BadInput(word + " is not a folder that clcache has filled");
        place = word;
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
        for (const Item item : all_items) os::remove_or_throw(folder.path(numbered[i], item));
    });
}

}  // namespace

int list(const Settings& settings, const Arguments& arguments) {
    if (arguments.purge) return purge(settings, arguments);
    if (arguments.dry_run) throw BadInput("--dry-run goes with --purge");
    Filter filter = arguments.filter;
    const fs::path place = take_place(settings, filter);
    std::erase(filter.keys, "all");
    const bool is_bundle = !place.empty() && !fs::is_directory(place);
    const Store store(is_bundle ? settings : settings.for_publishing(place.string()));
    std::vector<Row> rows =
        search(is_bundle ? bundle_entries(place) : visible_entries(store), filter);
    const std::string total = total_of(rows);
    if (arguments.by_application) {
        print_applications(rows, arguments.order, arguments.json);
    } else {
        print_entries(store, std::move(rows), arguments.order, arguments.json);
    }
    if (arguments.json) return 0;
    const size_t waiting =
        place.empty() && store.own() != nullptr ? jobs::list(*store.own()).size() : 0;
    print_message(total +
                  (waiting > 0 ? "; " + counted(waiting, "background job") + " waiting" : ""));
    return 0;
}

int purge(const Settings& settings, const Arguments& arguments) {
    Filter filter = arguments.filter;
    const fs::path place = take_place(settings, filter);
    if (!place.empty() && !fs::is_directory(place))
        throw BadInput("a bundle cannot be changed: export another, with filters");
    if (std::ranges::contains(filter.keys, "all"))
        throw BadInput("to remove every entry, use `clcache purge --all`");
    const bool filtered = filter != Filter();
    if (filtered == arguments.all) {
        throw BadInput(filtered ? "--all cannot go with a key or a filter"
                                : "name keys or a filter, or give --all to remove everything");
    }
    const Store store(settings.for_publishing(place.string()));
    const Folder& folder = arguments.dry_run ? own_folder(store) : writable_folder(store);
    const std::vector<StoredKey> stored_keys = folder.stored_keys();
    const std::vector<Row> rows = select(list_entries(store, folder, stored_keys), filter);
    if (arguments.json || arguments.dry_run)
        print_entries(store, rows, arguments.order, arguments.json);

    if (!arguments.dry_run && os::status(folder.entries())) {
        std::set<Key> keys;
        for (const Row& row : rows) keys.insert(row.key);
        if (arguments.all) {
            // Also what no listing shows: damaged entries, recipes, marks and jobs.
            for (const StoredKey& stored : stored_keys) keys.insert(stored.key);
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
            // Measuring what is left would list the folder again. An estimate of its size that is
            // too high evicts nothing, because the folder is measured before any eviction.
            if (arguments.all) trim(folder, settings.max_size);
        }
    }
    if (!arguments.json)
        print_line((arguments.dry_run ? "Would remove " : "Removed ") + total_of(rows) + '.');
    return 0;
}

}  // namespace clcache::cli
