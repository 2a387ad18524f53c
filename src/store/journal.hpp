// Counters. A build appends one small record to its host's journal, and waits for nobody.
#pragma once

#include <map>
#include <set>

#include "key/reason.hpp"
#include "store/folder.hpp"

namespace clcache {

/// The numbers are stored: add at the end only.
enum class Outcome : uint8_t { hit, miss, uncached, failed };

constexpr std::string_view name_of(Outcome outcome) {
    return std::array{"hit", "miss", "uncached", "failed"}.at(static_cast<size_t>(outcome));
}

/// What came of a dealing with the remote. The numbers are stored: add at the end only.
enum class RemoteEvent : uint8_t { hit, miss, rejected, refused, failed, upload };

/// Enough of a key to count by.
using KeyPrefix = std::array<uint8_t, 12>;
KeyPrefix prefix_of(const Key& key);

struct Tally {
    uint64_t hits = 0;
    uint64_t misses = 0;
    uint64_t failed = 0;
    uint64_t saved_micros = 0;
    std::map<Reason, uint64_t> uncached;
    std::map<KeyPrefix, uint64_t> hits_by_key;
    std::map<RemoteEvent, uint64_t> remote;

    void add(Outcome outcome, Reason reason, uint64_t count, uint64_t saved);
    uint64_t uncached_total() const;
    /// The builds for which a compiler ran.
    uint64_t compiled() const { return misses + failed + uncached_total(); }
};

namespace journal {

/// The outcome of a record whose reason is a RemoteEvent.
constexpr auto remote_mark = static_cast<Outcome>(254);

/// Returns by how much the folder has grown, in steps.
uint64_t append(const Folder& folder, Outcome outcome, Reason reason, const Key& key,
                uint64_t saved_micros);
/// Keeps evicted entries' hits in the total only, so that the journal stays as small as the cache.
void forget_keys(const Folder& folder, const std::set<KeyPrefix>& gone);
/// The sum over all hosts. Damaged records are passed over.
Tally read(const Folder& folder);
void clear(const Folder& folder);
bool is_journal(std::string_view file_name);

}  // namespace journal
}  // namespace clcache
