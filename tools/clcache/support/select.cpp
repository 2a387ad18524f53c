#include "support/select.hpp"

#include <format>
#include <nlohmann/json.hpp>
#include <set>

#include "key/options.hpp"
#include "store/bundle.hpp"

namespace clcache::cli {
namespace {

/// Its platform is here, in another version or build. Platforms that are not here are not judged.
bool is_outdated(const Row& row) {
    bool platform_here = false;
    for (const Described& described : describe_devices()) {
        if (hex(described.device.driver).starts_with(row.driver)) return false;
        platform_here |= described.device.platform == row.platform;
    }
    return platform_here;
}

/// A word with a value must match a whole option, so that TILE=1 does not find -DTILE=16.
bool has_options(const Row& row, const std::string& wanted) {
    const bool is_cut = row.options.size() == Row::longest_options && row.folder != nullptr;
    const std::vector<std::string> options =
        list_options(is_cut ? read_entry(row).description.options : row.options);
    return std::ranges::all_of(list_options(wanted), [&](const std::string& typed) {
        const std::string word = lower(typed);
        const bool has_value = word.contains('=') && !word.ends_with('=');
        return std::ranges::any_of(options, [&](const std::string& option) {
            return has_value ? lower(option) == word || lower(option) == "-d" + word
                             : mentions(option, word);
        });
    });
}

bool has_key(const Row& row, const std::string& word) {
    return !word.empty() && hex(row.key).starts_with(lower(word));
}

/// The filter under which the word chooses the row, or nothing.
std::string_view filter_that_finds(const Row& row, const std::string& word) {
    if (trimmed(word).empty()) return "";
    if (mentions(row.kernels, word)) return "--kernel";
    if (mentions(row.application, word)) return "--application";
    return has_options(row, word) ? "--options" : "";
}

/// Throws BadInput, which names the filter that may have been meant.
Key key_named(const std::string& word, const std::vector<Row>& rows) try {
    return resolve_key(word, keys_of(rows));
} catch (const BadInput& problem) {
    for (const Row& row : rows) {
        if (const std::string_view flag = filter_that_finds(row, word); !flag.empty())
            throw BadInput(std::format("{}. Did you mean `{} {}`?", problem.what(), flag, word));
    }
    throw;
}

}  // namespace

const Folder& own_folder(const Store& store) {
    if (!store.own()) throw std::runtime_error("no cache folder can be reached: set CLCACHE_DIR");
    if (!store.own()->trust_problem().empty())
        throw std::runtime_error(store.own()->trust_problem());
    return *store.own();
}

const Folder& writable_folder(const Store& store) {
    if (&own_folder(store) != store.writable()) throw std::runtime_error("CLCACHE_READONLY is set");
    return *store.writable();
}

Key resolve_key(const std::string& prefix, const std::vector<Key>& keys) {
    const std::string digits = lower(prefix);
    std::set<Key> found;
    for (const Key& key : keys) {
        if (!digits.empty() && hex(key).starts_with(digits)) found.insert(key);
    }
    if (found.empty())
        throw BadInput(std::format("no entry has a key that starts with \"{}\"", prefix));
    if (found.size() > 1) {
        throw BadInput(
            std::format("\"{}\" is ambiguous: {} keys start with it", prefix, found.size()));
    }
    return *found.begin();
}

std::vector<Key> keys_of(const std::vector<Row>& rows) {
    std::vector<Key> keys;
    keys.reserve(rows.size());
    for (const Row& row : rows) keys.push_back(row.key);
    return keys;
}

bool Filter::accepts(const Row& row) const {
    const Micros age(unix_micros() - row.last_used);
    return (mentions(row.device, device) || mentions(row.platform, device)) &&
           mentions(row.application, application) && mentions(row.kernels, kernel) &&
           age >= older_than && (!newer_than || age <= newer_than) && row.size > larger_than &&
           (!smaller_than || row.size < smaller_than) && (!outdated || is_outdated(row)) &&
           (options.empty() || has_options(row, options));
}

std::vector<Row> own_entries(const Store& store) {
    return list_entries(store, own_folder(store));
}

std::vector<Row> visible_entries(const Store& store) {
    if (store.settings.prebuilt.empty()) return own_entries(store);
    std::vector<Row> rows;
    std::set<Key> seen;
    for (const Folder& folder : store.folders()) {
        if (!folder.trust_problem().empty()) warn(folder.trust_problem());
        for (Row& row : list_entries(store, folder)) {
            if (seen.insert(row.key).second) rows.push_back(std::move(row));
        }
    }
    return rows;
}

std::vector<Row> bundle_entries(const fs::path& file) try {
    std::vector<Row> rows;
    read_bundle(os::File::open(file).value(),
                [&](const FrameHeader& header, std::string_view frame) {
                    if (header.kind != Kind::entry) return;
                    Row& row = rows.emplace_back(row_of(Entry::from_bytes(frame, header.key)));
                    row.size = frame.size();
                    row.last_used = row.created;
                });
    return rows;
} catch (const std::exception& problem) {
    throw std::runtime_error(file.string() + ": " + problem.what());
}

std::vector<Row> select(std::vector<Row> rows, const Filter& filter) {
    std::set<Key> named;
    for (const std::string& prefix : filter.keys) named.insert(key_named(prefix, rows));
    std::erase_if(rows, [&](const Row& row) {
        return !((named.empty() || named.contains(row.key)) && filter.accepts(row));
    });
    return rows;
}

std::vector<Row> search(std::vector<Row> rows, const Filter& filter) {
    std::set<Key> found;
    for (const std::string& word : filter.keys) {
        bool matched = false;
        for (const Row& row : rows) {
            if (!has_key(row, word) && filter_that_finds(row, word).empty()) continue;
            found.insert(row.key);
            matched = true;
        }
        if (!matched) {
            throw BadInput(
                std::format("no entry has \"{}\" as its key, kernel, application or option", word));
        }
    }
    std::erase_if(rows, [&](const Row& row) {
        return !((found.empty() || found.contains(row.key)) && filter.accepts(row));
    });
    return rows;
}

Row find_one(const std::vector<Row>& rows, const std::string& word) {
    const auto is_named = [&](const Row& row) { return has_key(row, word); };
    if (std::ranges::count_if(rows, is_named) == 1) return *std::ranges::find_if(rows, is_named);
    const std::vector<Row> found = search(rows, {.keys = {word}});
    if (found.size() > 1) {
        throw BadInput(std::format(
            "\"{0}\" is ambiguous: {1} entries match it. `clcache ls {0}` shows their keys.", word,
            found.size()));
    }
    return found.front();
}

Entry read_entry(const Folder& folder, const Key& key) {
    const std::optional<std::string> bytes = folder.read(folder.path(key, Item::entry));
    if (!bytes) throw std::runtime_error("the entry " + hex(key) + " has just been removed");
    return Entry::from_bytes(*bytes, key);
}

std::string show_variable(const std::string& value) {
    return is_hidden_value(value) ? std::format("(hidden, hash {:.8})", value.substr(1)) : value;
}

std::string_view step_name(Step step) {
    return step == Step::build ? "build" : step == Step::compile ? "compile" : "link";
}

Json to_json(const Row& row) {
    Json object = Json::object();
    auto& members = object.get_ref<Json::object_t&>();
    members.reserve(24);  // growing would copy every member
    members.emplace_back("key", hex(row.key));
    members.emplace_back("kernels", split(row.kernels, ";"));
    members.emplace_back("application", row.application);
    members.emplace_back("device", row.device);
    members.emplace_back("platform", row.platform);
    members.emplace_back("driver_version", row.driver_version);
    members.emplace_back("step", step_name(static_cast<Step>(row.step)));
    members.emplace_back("options", row.options);
    members.emplace_back("size", row.size);
    members.emplace_back("build_seconds", static_cast<double>(row.build_micros) / 1e6);
    members.emplace_back("hits", row.hits);
    members.emplace_back("created", row.created / 1'000'000);
    members.emplace_back("last_used", row.last_used / 1'000'000);
    members.emplace_back("native", row.native != 0);
    members.emplace_back("shapes", row.shapes);
    if (row.folder != nullptr) members.emplace_back("folder", row.folder->root().string());
    return object;
}

}  // namespace clcache::cli
