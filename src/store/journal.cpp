#include "store/journal.hpp"

#include <algorithm>

#include "util/archive.hpp"

namespace clcache {

KeyPrefix prefix_of(const Key& key) {
    KeyPrefix prefix;
    std::copy_n(key.begin(), prefix.size(), prefix.begin());
    return prefix;
}

void Tally::add(Outcome outcome, Reason reason, uint64_t count, uint64_t saved) {
    if (outcome == Outcome::hit) hits += count;
    if (outcome == Outcome::miss) misses += count;
    if (outcome == Outcome::failed) failed += count;
    if (outcome == Outcome::uncached) uncached[reason] += count;
    saved_micros += saved;
}

uint64_t Tally::uncached_total() const {
    uint64_t total = 0;
    for (const auto& item : uncached) total += item.second;
    return total;
}

namespace journal {
namespace {

constexpr size_t record_size = 32;
constexpr uint64_t step = 8192;  // a journal is looked at each time it has grown by this much
constexpr uint64_t read_limit = uint64_t{1} << 30;

/// On disk: number(count << 16 | reason << 8 | outcome) number(saved) key[12] check[4].
struct Record {
    Outcome outcome;
    Reason reason;
    KeyPrefix key;
    uint64_t count;
    uint64_t saved_micros;
};
/// The first record of a folded journal: its count is the size just after folding.
constexpr auto folded_mark = static_cast<Outcome>(255);

std::string check_of(std::string_view content) {
    return encode(checksum(content)).substr(0, 4);
}

std::string to_bytes(const Record& record) {
    const uint64_t head = record.count << 16 | uint64_t{static_cast<uint8_t>(record.reason)} << 8 |
                          static_cast<uint8_t>(record.outcome);
    const std::string content = encode(head, record.saved_micros, record.key);
    return content + check_of(content);
}

void for_each_record(std::string_view bytes, const std::function<void(const Record&)>& visit) {
    while (bytes.size() >= record_size) {
        const std::string_view content = bytes.substr(0, record_size - 4);
        if (check_of(content) != bytes.substr(content.size(), 4)) {
            bytes.remove_prefix(1);  // find the start of the next sound one
            continue;
        }
        uint64_t head = 0;
        Record record{};
        Reader{content}(head, record.saved_micros, record.key);
        record.outcome = static_cast<Outcome>(head & 255);
        record.reason = static_cast<Reason>(head >> 8 & 255);
        record.count = head >> 16;
        visit(record);
        bytes.remove_prefix(record_size);
    }
}

/// Calls `visit` with each sound record of a host's journals, and returns their paths.
std::vector<fs::path> read_host(const fs::path& host,
                                const std::function<void(const Record&)>& visit) {
    std::vector<fs::path> paths;
    os::list(host, [&](std::string_view name, const os::FileInfo&) {
        if (is_journal(name))
            for_each_record(os::read_file(paths.emplace_back(host / name), read_limit).value_or(""),
                            visit);
    });
    return paths;
}

/// Rewrites this host's journals as one, with a record for each key that is `counted`.
void fold(const Folder& folder, const os::File& main_file,
          const std::function<bool(const KeyPrefix&)>& counted) {
    const fs::path main = folder.host() / "journal";
    if (main_file.lock(os::LockMode::exclusive) == os::Lock::busy || main_file.is_gone_from(main))
        return;
    std::map<std::tuple<Outcome, Reason, KeyPrefix>, std::pair<uint64_t, uint64_t>> sums;
    const std::vector<fs::path> paths = read_host(folder.host(), [&](const Record& record) {
        if (record.outcome == folded_mark) return;
        const bool by_key = record.outcome == Outcome::hit && counted(record.key);
        auto& [count, saved] =
            sums[{record.outcome, record.reason, by_key ? record.key : KeyPrefix()}];
        count += record.count;
        saved += record.saved_micros;
    });
    std::string bytes = to_bytes({folded_mark, Reason::none, {}, sums.size() * record_size, 0});
    for (const auto& [what, sum] : sums) {
        bytes += to_bytes({get<0>(what), get<1>(what), get<2>(what), sum.first, sum.second});
    }
    folder.put(main, bytes);
    for (const fs::path& path : paths) {
        if (path != main) os::remove(path);
    }
}

bool is_due(const os::File& file, uint64_t size) {
    std::string first(record_size, '\0');
    uint64_t folded_size = 0;
    for_each_record(file.read(0, first), [&](const Record& record) {
        if (record.outcome == folded_mark) folded_size = record.count;
    });
    return size > 2 * folded_size;
}

}  // namespace

bool is_journal(std::string_view file_name) {
    return file_name == "journal" || file_name.ends_with(".journal");
}

uint64_t append(const Folder& folder, Outcome outcome, Reason reason, const Key& key,
                uint64_t saved_micros) {
    const std::string record = to_bytes({outcome, reason, prefix_of(key), 1, saved_micros});
    const fs::path path = folder.host() / "journal";
    const os::File file = folder.append_to(path);
    if (file.lock(os::LockMode::shared) == os::Lock::busy || file.is_gone_from(path)) {
        // It is being folded. Rather than wait, leave the record for the next fold.
        folder.put(folder.host() / (os::unique_name() + ".journal"), record);
        return step / 2;
    }
    const uint64_t size = file.write(record);
    if (size % step >= record_size) return 0;
    if (is_due(file, size)) fold(folder, file, [](const KeyPrefix&) { return true; });
    return step;
}

void forget_keys(const Folder& folder, const std::set<KeyPrefix>& gone) {
    const fs::path path = folder.host() / "journal";
    if (gone.empty() || !os::status(path)) return;
    fold(folder, folder.append_to(path), [&](const KeyPrefix& key) { return !gone.contains(key); });
}

Tally read(const Folder& folder) {
    Tally tally;
    os::list(folder.hosts(), [&](std::string_view host, const os::FileInfo&) {
        read_host(folder.hosts() / host, [&](const Record& record) {
            tally.add(record.outcome, record.reason, record.count, record.saved_micros);
            if (record.outcome == Outcome::hit) tally.hits_by_key[record.key] += record.count;
            if (record.outcome == remote_mark)
                tally.remote[static_cast<RemoteEvent>(record.reason)] += record.count;
        });
    });
    return tally;
}

void clear(const Folder& folder) {
    os::list(folder.hosts(), [&](std::string_view host, const os::FileInfo&) {
        std::ranges::for_each(read_host(folder.hosts() / host, [](const Record&) {}), os::remove);
    });
}

}  // namespace journal
}  // namespace clcache
