// Choosing entries: the filters and key prefixes that all commands share.
#pragma once

#include "index/index.hpp"
#include "support/devices.hpp"
#include "support/filter.hpp"
#include "support/output.hpp"
#include "support/usage_error.hpp"

namespace clcache::cli {

/// Throws unless the user's own folder is there to be read and, if asked, written.
const Folder& own_folder(const Store& store);
const Folder& writable_folder(const Store& store);

/// All of a filter but its keys.
class Selector {
public:
    Selector(const Filter& filter);
    bool operator()(const Row& row) const;

private:
    const Filter& filter_;
    int64_t now_ = unix_micros();
    Micros least_age_;
    Micros most_age_;
    uint64_t over_;
    uint64_t under_;
    std::vector<Described> devices_;
};

/// Throws UsageError for a value that cannot be read, and for a prefix that is not one entry's.
std::vector<Row> select(const Store& store, const Filter& filter);

/// The one key that starts with `prefix`.
Key resolve_key(const std::string& prefix, const std::vector<Key>& keys);
std::vector<Key> keys_of(const std::vector<Row>& rows);

/// Without marking it as used.
Entry read_entry(const Store& store, const Key& key);

/// The value of a driver's variable as an entry has it, which may be hidden.
std::string show_variable(const std::string& value);
std::string_view step_name(Step step);
Json to_json(const Row& row);

}  // namespace clcache::cli
