// Choosing entries: the filters and key prefixes that all commands share.
#pragma once

#include "index/index.hpp"
#include "support/devices.hpp"
#include "support/layout.hpp"

namespace clcache::cli {

/// Throws unless the user's own folder is there to be read and, if asked, written.
const Folder& own_folder(const Store& store);
const Folder& writable_folder(const Store& store);

/// The flags that choose entries.
struct Filter {
    std::vector<std::string> keys;
    std::string device, application, kernel, options;
    std::optional<Micros> older_than, newer_than;
    std::optional<uint64_t> larger_than, smaller_than;
    bool outdated = false;

    /// Goes by all but the keys.
    bool accepts(const Row& row) const;
    bool operator==(const Filter&) const = default;
};

/// What a build can hit: the entries in the user's own folder, and others in the prebuilt ones.
std::vector<Row> visible_entries(const Store& store);
std::vector<Row> own_entries(const Store& store);
std::vector<Row> bundle_entries(const fs::path& file);

/// Throws BadInput for a key's prefix that is not one entry's.
std::vector<Row> select(std::vector<Row> rows, const Filter& filter);

/// For commands that change nothing. A word may also be part of a kernel's name, of an
/// application's, or of the options, and may match many entries. Throws BadInput if it matches
/// none.
std::vector<Row> search(std::vector<Row> rows, const Filter& filter);
/// The entry whose key starts with `word`, or else the only one that `search` finds.
Row find_one(const std::vector<Row>& rows, const std::string& word);

/// The one key that starts with `prefix`.
Key resolve_key(const std::string& prefix, const std::vector<Key>& keys);
std::vector<Key> keys_of(const std::vector<Row>& rows);

/// Without marking it as used.
Entry read_entry(const Folder& folder, const Key& key);
inline Entry read_entry(const Row& row) {
    return read_entry(*row.folder, row.key);
}

/// The value of a driver's variable as an entry has it, which may be hidden.
std::string show_variable(const std::string& value);
std::string_view step_name(Step step);
Json to_json(const Row& row);

}  // namespace clcache::cli
