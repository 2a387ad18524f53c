#include <nlohmann/json.hpp>

#include "background/jobs.hpp"
#include "commands/commands.hpp"
#include "support/compare.hpp"

namespace clcache::cli {

void to_json(Json& json, const Difference& difference) {
    json = {{"what", difference.what}, {"lines", difference.lines}};
}

namespace {

/// The entry that was made last. That may still be a draft in the worker's queue.
Entry last_miss(const Store& store, const std::vector<Row>& rows) {
    const auto newest = std::ranges::max_element(rows, {}, &Row::created);
    std::optional<Entry> last =
        newest != rows.end() ? std::optional(read_entry(store, newest->key)) : std::nullopt;
    for (const jobs::Listed& listed : jobs::list(own_folder(store))) {
        const std::optional<Job> job = jobs::get(own_folder(store), listed.key);
        if (!job || job->draft.empty()) continue;
        Entry draft = Entry::from_bytes(job->draft, job->key);
        if (!last || draft.description.created > last->description.created) last = std::move(draft);
    }
    if (!last) throw std::runtime_error("the cache is empty: there is no miss to explain");
    return *last;
}

/// Of the entries that could be the same program, the one with the fewest differences.
std::optional<Entry> nearest(const Store& store, const Entry& entry, std::vector<Row> rows) {
    constexpr size_t most_candidates = 300;
    const Row own = row_of(entry);
    std::erase_if(rows, [&](const Row& row) {
        return row.key == own.key || row.step != own.step ||
               (row.kernels != own.kernels && row.application != own.application);
    });
    const auto rank = [&](const Row& row) {
        return std::tuple(row.kernels == own.kernels, row.created < own.created, row.created);
    };
    std::ranges::sort(rows, std::greater(), rank);
    rows.resize(std::min(rows.size(), most_candidates));

    std::optional<Entry> best;
    size_t least = SIZE_MAX;
    for (const Row& row : rows) {
        Entry other = read_entry(store, row.key);
        const std::vector<Difference> differences = compare_inputs(other, entry, nullptr);
        const bool same_source = std::ranges::count(differences, "source", &Difference::what) == 0;
        if (!same_source && row.kernels != own.kernels) continue;  // another program
        size_t distance = same_source ? 0 : 20;
        for (const Difference& item : differences)
            distance += 4 + (item.what == "options" ? item.lines.size() : 0);
        if (distance < least) {
            least = distance;
            best = std::move(other);
        }
    }
    return best;
}

std::string introduce(const Entry& entry) {
    const Row row = row_of(entry);
    return printable(
        fmt::format("{:.12}  {:.60} from {}, made {}", hex(row.key),
                    row.kernels.empty() ? step_name(entry.description.step) : row.kernels,
                    row.application, show_age(row.created)));
}

void print_differences(const std::string& title, const std::vector<Difference>& differences) {
    if (differences.empty()) return;
    fmt::print("\n{}\n", paint(title, Colour::bold));
    for (const auto& [what, lines] : differences) {
        print_line("  " + printable(what));
        for (const std::string& line : lines) {
            fmt::print("    {}\n", paint(printable(line, "\t"),
                                         line.starts_with('-') ? Colour::red : Colour::green));
        }
    }
}

}  // namespace

int explain(const Settings& settings, const Arguments& arguments) {
    const std::vector<std::string>& prefixes = arguments.filter.keys;
    const Store store(settings);
    const std::vector<Row> rows = select(store, {});
    const auto named = [&](const std::string& prefix) {
        return read_entry(store, resolve_key(prefix, keys_of(rows)));
    };
    const Entry entry = prefixes.empty() ? last_miss(store, rows) : named(prefixes.back());
    const std::optional<Entry> other =
        prefixes.size() == 2 ? named(prefixes.front()) : nearest(store, entry, rows);
    const auto inputs = other ? compare_inputs(*other, entry, &store) : std::vector<Difference>();
    const auto results =
        prefixes.size() == 2 ? compare_results(*other, entry) : std::vector<Difference>();

    if (arguments.json) {
        print_json({{"key", hex(entry.key)},
                    {"against", other ? Json(hex(other->key)) : Json()},
                    {"inputs", inputs},
                    {"results", results}});
    } else if (!other) {
        print_line(
            introduce(entry) +
            "\n\nNothing like it is in the cache: it was built for the first time, or its entry "
            "had been removed.");
    } else {
        print_line("- " + introduce(*other) + "\n+ " + introduce(entry));
        print_differences(prefixes.size() == 2 ? "Their inputs differ in:"
                                               : "It missed the nearest entry because of:",
                          inputs);
        print_differences("Their results differ in:", results);
        if (inputs.empty()) print_line("\nThat is one and the same entry.");
    }
    return 0;
}

}  // namespace clcache::cli
