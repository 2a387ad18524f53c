#include "store/trim.hpp"

#include <atomic>
#include <cmath>

#include "os/process.hpp"
#include "os/threads.hpp"
#include "store/frame.hpp"
#include "store/journal.hpp"
#include "store/lease.hpp"
#include "util/text.hpp"

namespace clcache {
namespace {

// The estimate is a file of numbers, each `bytes << 8 | tag`: one measurement, then additions.
constexpr uint64_t measured_tag = 'M';
constexpr uint64_t added_tag = '+';
constexpr uint64_t max_estimate_size = uint64_t{64} << 10;

constexpr double trim_to = 0.92;
constexpr auto forgotten_after = 24h * 90;
constexpr auto scans_forgotten_after = 24h * 7;

/// Empty if the file is new, damaged or long.
std::optional<uint64_t> estimate(std::string_view estimate_file) {
    if (estimate_file.empty() || estimate_file.size() % 8 != 0 ||
        estimate_file.size() >= max_estimate_size)
        return std::nullopt;
    uint64_t total = 0;
    Reader reader(estimate_file);
    for (uint64_t tag = measured_tag; !reader.done(); tag = added_tag) {
        uint64_t number = 0;
        reader(number);
        if ((number & 255) != tag) return std::nullopt;
        total += number >> 8;
    }
    return total;
}

std::string read_estimate_file(const os::File& file) {
    std::string buffer(std::min(file.status().size, max_estimate_size), '\0');
    return std::string(file.read(0, buffer));
}

struct Inventory {
    std::vector<StoredKey> keys;
    uint64_t size = 0;
    std::vector<std::pair<fs::path, uint64_t>> leftovers;
    std::vector<std::pair<fs::path, uint64_t>> dispensable;  ///< made again when needed

    explicit Inventory(const Folder& folder) : keys(folder.stored_keys()) {
        for (const StoredKey& stored : keys) size += stored.disk_size;

        const auto keyed = [](std::string_view name) {
            return parse_digest(name.substr(0, 64)).has_value();
        };
        add(folder.entries(), [](auto) { return false; }, {});
        add(
            folder.root(), [](auto name) { return matches_any("usage CACHEDIR.TAG", name); },
            WallClock::duration::max());
        add(folder.drivers(), keyed, forgotten_after);
        add(folder.sequences(), keyed, forgotten_after, Need::dispensable);
        add(
            folder.locks(),
            [&](auto name) { return keyed(name) || matches_any("trim* worker-*", name); }, 1h);
        // Removing a file that is still being written costs one store, no more.
        add(
            folder.temporaries(), [](auto name) { return name.ends_with(".clcache"); }, 1min,
            Need::dispensable);
        os::list(folder.hosts(), [&](std::string_view name, const os::FileInfo& status) {
            const fs::path host = folder.hosts() / name;
            size += status.disk_size;
            add(host, journal::is_journal, forgotten_after);
            add(
                host, [](auto file) { return matches_any("index.sqlite* last-unstored", file); },
                forgotten_after, Need::dispensable);
            add(host / "jobs", keyed, forgotten_after);
            add(host / "uploads", keyed, forgotten_after, Need::dispensable);
            add(host / "loading", keyed, forgotten_after);
            add(host / "scans", keyed, scans_forgotten_after, Need::dispensable);
        });
    }

private:
    enum class Need { kept, dispensable };

    void add(const fs::path& folder, const std::function<bool(std::string_view)>& ours,
             WallClock::duration lifetime, Need need = Need::kept) {
        os::list(folder, [&](std::string_view name, const os::FileInfo& status) {
            if (status.folder && counted_folders_.insert(status.id).second)
                size += status.disk_size;
            if (!status.regular || !ours(name)) return;
            size += status.disk_size;
            if (status.age() > lifetime) {
                leftovers.emplace_back(folder / name, status.disk_size);
            } else if (need == Need::dispensable) {
                dispensable.emplace_back(folder / name, status.disk_size);
            }
        });
    }

    std::set<os::FileId> counted_folders_;
};

uint64_t remove_all(const std::vector<std::pair<fs::path, uint64_t>>& files) {
    uint64_t freed = 0;
    for (const auto& [path, size] : files) freed += os::remove(path) ? size : 0;
    return freed;
}

/// Negative for what must stay.
double worth_of(const Folder& folder, const StoredKey& stored, WallClock::time_point now) {
    // A bare mark is tiny, and keeps a harmful binary away.
    if (!stored.entry && !stored.has_recipe)
        return now - stored.modified > forgotten_after ? 0 : HUGE_VAL;
    try {
        // Both kinds of file tell the build time.
        const std::optional<os::File> file =
            os::File::open(folder.path(stored.key, stored.entry ? Item::entry : Item::recipe));
        if (!file) return 0;
        std::string start(frame_header_size, '\0');
        if (const auto header = read_frame_header(file->read(0, start))) {
            return worth(header->build_micros, stored.disk_size, now - stored.modified);
        }
        return is_newer(file->read_all(max_frame_size)) ? -1 : 0;
    } catch (const std::exception&) {
        return 0;
    }
}

uint64_t evict(const Folder& folder, const std::vector<StoredKey>& keys, uint64_t wanted) {
    const auto now = WallClock::now();
    std::vector<std::pair<double, const StoredKey*>> by_worth(keys.size());
    os::in_parallel(keys.size(), 256,
                    [&](size_t i) { by_worth[i] = {worth_of(folder, keys[i], now), &keys[i]}; });
    std::erase_if(by_worth, [](const auto& ranked) { return ranked.first < 0; });
    std::ranges::sort(by_worth);
    std::atomic<uint64_t> freed = 0;
    std::set<KeyPrefix> gone;
    // A further round makes up for files that could not be removed.
    for (auto next = by_worth.begin(); freed < wanted && next != by_worth.end();) {
        std::vector<const StoredKey*> victims;
        for (uint64_t planned = freed; planned < wanted && next != by_worth.end(); ++next) {
            planned += victims.emplace_back(next->second)->disk_size;
            gone.insert(prefix_of(next->second->key));
        }
        os::in_parallel(victims.size(), 16, [&](size_t i) {
            bool removed = false;
            for (const Item item : all_items)
                removed |= os::remove(folder.path(victims[i]->key, item));
            if (removed) freed += victims[i]->disk_size;
        });
    }
    try {
        journal::forget_keys(folder, gone);
    } catch (const std::system_error&) {  // on a full disk, the next fold does it
    }
    return freed;
}

uint64_t trim_once(const Folder& folder, uint64_t limit) {
    Inventory inventory(folder);
    uint64_t size = inventory.size - remove_all(inventory.leftovers);
    if (size <= limit) return size;
    uint64_t dispensable = 0;
    for (const auto& file : inventory.dispensable) dispensable += file.second;
    if (dispensable > limit / 4) size -= remove_all(inventory.dispensable);
    const auto goal = static_cast<uint64_t>(static_cast<double>(limit) * trim_to);
    return size <= goal ? size : size - evict(folder, inventory.keys, size - goal);
}

}  // namespace

double worth(uint64_t build_micros, uint64_t size, WallClock::duration unused_for) {
    // With the square root, a build that saves a hundred times more for its size stays ten
    // thousand times longer: a flood of cheap ones cannot push it out, yet it does fade.
    const double seconds = std::max(0.0, std::chrono::duration<double>(unused_for).count());
    return static_cast<double>(build_micros) / static_cast<double>(size + 1) /
           std::sqrt(seconds + 0.1);
}

Usage measure(const Folder& folder) {
    const Inventory inventory(folder);
    Usage usage{.size = inventory.size};
    for (const StoredKey& stored : inventory.keys) {
        if (!stored.entry) continue;
        ++usage.entries;
        usage.entries_size += stored.size;
    }
    return usage;
}

void trim(const Folder& folder, uint64_t limit) {
    if (os::holds_loader_lock()) return;  // it would wait for threads
    const std::unique_ptr<Lease> lease = Lease::try_take(folder, "trim");
    if (!lease) return;
    // Those who store meanwhile leave the trimming to us.
    for (int round = 0; round < 4; ++round) {
        const os::File old = folder.append_to(folder.usage());
        const uint64_t seen = old.status().size;
        const std::string measured = encode(trim_once(folder, limit) << 8 | measured_tag);
        folder.put(folder.usage(), measured);
        std::string buffer(max_estimate_size / 2, '\0');
        const std::string_view since = old.read(seen, buffer);
        if (since.empty()) return;
        const os::File estimate_file = folder.append_to(folder.usage());
        estimate_file.write(since);
        if (estimate(read_estimate_file(estimate_file)).value_or(limit + 1) <= limit) return;
    }
}

void with_room(const Folder& folder, uint64_t bytes, const std::function<void()>& write) {
    // If others have filled the disk past its limit, evicting does not help, and would empty the
    // cache little by little. This empty file then stops it for a day, or until a write succeeds.
    const fs::path futile = folder.locks() / "trim-futile";
    try {
        write();
    } catch (const std::system_error& error) {
        const std::optional<os::FileInfo> tried = os::status(futile);
        if (!os::is_out_of_space(error) || (tried && tried->age() < 24h)) throw;
        Inventory inventory(folder);
        const uint64_t freed = remove_all(inventory.leftovers);
        uint64_t evictable = 0;
        for (const StoredKey& stored : inventory.keys) evictable += stored.disk_size;
        if (freed + evictable < bytes) throw;
        // The margin is for leases and counters, and spares the next files this survey.
        const uint64_t wanted =
            bytes + static_cast<uint64_t>(static_cast<double>(inventory.size) * (1 - trim_to));
        evict(folder, inventory.keys, wanted - std::min(wanted, freed));
        os::remove(folder.usage());  // so that the size is measured again
        folder.append_to(futile);
        os::touch(futile);
        write();
    }
    os::remove(futile);
}

void account(const Folder& folder, uint64_t added_bytes, uint64_t limit) {
    constexpr uint64_t block = 4096;
    const os::File estimate_file = folder.append_to(folder.usage());
    estimate_file.write(encode((added_bytes + block - 1) / block * block << 8 | added_tag));
    if (estimate(read_estimate_file(estimate_file)).value_or(limit + 1) > limit)
        trim(folder, limit);
}

}  // namespace clcache
