#include "select.hpp"

#include <charconv>
#include <nlohmann/json.hpp>
#include <set>

#include "devices.hpp"
#include "util/text.hpp"

namespace clcache::cli {
namespace {

/// The moment that lies an age such as "30d" back.
int64_t parse_age(std::string_view flag, const std::string& text) {
    static const std::map<std::string, double, std::less<>> units = {
        {"s", 1},        {"m", 60},       {"min", 60},      {"h", 3600},
        {"hour", 3600},  {"hours", 3600}, {"d", 86400},     {"day", 86400},
        {"days", 86400}, {"w", 604800},   {"week", 604800}, {"weeks", 604800}};
    double number = 0;
    const auto [end, error] =
        std::from_chars(text.data(), text.data() + text.size(), number, std::chars_format::fixed);
    const auto unit = units.find(std::string_view(*end == ' ' ? end + 1 : end));
    if (error != std::errc() || unit == units.end() || !(number >= 0 && number < 1e7)) {
        throw Misuse(
            fmt::format("{} {}: expected an age such as 90s, 15m, 12h, 30d or 2w", flag, text));
    }
    return WallClock::now().time_since_epoch() / 1us -
           static_cast<int64_t>(number * unit->second * 1e6);
}

uint64_t parse_size_of(std::string_view flag, const std::string& text) {
    try {
        return parse_size(text);
    } catch (const BadSetting& problem) {
        throw Misuse(fmt::format("{} {}: {}", flag, text, problem.what()));
    }
}

/// Its platform is here, in another version or build. Platforms that are not here are not judged.
bool is_outdated(const Row& row, const std::vector<Described>& devices) {
    bool platform_here = false;
    for (const Described& described : devices) {
        if (hex(described.device.driver).starts_with(row.driver)) return false;
        platform_here |= described.device.platform == row.platform;
    }
    return platform_here;
}

}  // namespace

const Folder& own_folder(const Store& store, bool for_writing) {
    if (!store.own()) throw std::runtime_error("no cache folder can be reached: set CLCACHE_DIR");
    if (!store.own()->distrust().empty()) throw std::runtime_error(store.own()->distrust());
    if (for_writing && store.writable() == nullptr)
        throw std::runtime_error("CLCACHE_READONLY is set");
    return *store.own();
}

Key resolve_key(const std::string& prefix, const std::vector<Row>& rows) {
    std::string digits = prefix;
    for (char& c : digits) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
    std::set<Key> found;
    for (const Row& row : rows) {
        if (!digits.empty() && hex(row.key).starts_with(digits)) found.insert(row.key);
    }
    if (found.empty())
        throw Misuse(fmt::format("no entry has a key that starts with \"{}\"", prefix));
    if (found.size() > 1) {
        throw Misuse(
            fmt::format("\"{}\" is ambiguous: {} keys start with it", prefix, found.size()));
    }
    return *found.begin();
}

std::vector<Row> select(const Settings& settings, const Store& store, const Filter& filter) {
    const int64_t before =
        filter.older_than.empty() ? INT64_MAX : parse_age("--older-than", filter.older_than);
    const int64_t after =
        filter.newer_than.empty() ? INT64_MIN : parse_age("--newer-than", filter.newer_than);
    const uint64_t over =
        filter.larger_than.empty() ? 0 : parse_size_of("--larger-than", filter.larger_than);
    const uint64_t under = filter.smaller_than.empty()
                               ? UINT64_MAX
                               : parse_size_of("--smaller-than", filter.smaller_than);
    own_folder(store);
    const std::vector<Described> devices =
        filter.outdated ? describe_devices(settings) : std::vector<Described>();

    std::vector<Row> rows = list_entries(store);
    std::set<Key> named;
    for (const std::string& prefix : filter.keys) named.insert(resolve_key(prefix, rows));
    std::erase_if(rows, [&](const Row& row) {
        return !((named.empty() || named.contains(row.key)) &&
                 (mentions(row.device, filter.device) || mentions(row.platform, filter.device)) &&
                 mentions(row.application, filter.application) &&
                 mentions(row.kernels, filter.kernel) && row.last_used <= before &&
                 row.last_used >= after && row.size > over && row.size < under &&
                 (!filter.outdated || is_outdated(row, devices)));
    });
    return rows;
}

Entry read_entry(const Store& store, const Key& key) {
    const Folder& folder = own_folder(store);
    const std::optional<std::string> bytes = folder.read(folder.path(key, Item::entry));
    if (!bytes) throw std::runtime_error("the entry " + hex(key) + " has just been removed");
    return Entry::from_bytes(*bytes, key);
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
    return object;
}

}  // namespace clcache::cli
