#include <nlohmann/json.hpp>

#include <format>
#include <print>

#include "background/jobs.hpp"
#include "commands/commands.hpp"
#include "store/unstored.hpp"
#include "support/compare.hpp"

namespace clcache::cli {

static void to_json(Json& json, const Difference& difference) {
    json = {{"what", difference.what}, {"lines", difference.lines}};
}

namespace {

/// The entry that was made last. That may still be a draft in the worker's queue.
std::optional<Entry> last_miss(const Folder& own, const std::vector<Row>& rows) {
    const Row* newest = nullptr;
    for (const Row& row : rows) {
        if (row.folder == &own && (newest == nullptr || row.created > newest->created))
            newest = &row;
    }
    std::optional<Entry> last =
        newest != nullptr ? std::optional(read_entry(*newest)) : std::nullopt;
    for (const jobs::Listed& listed : jobs::list(own)) {
        const std::optional<Job> job = jobs::get(own, listed.key);
        if (!job || job->draft.empty()) continue;
        Entry draft = Entry::from_bytes(job->draft, job->key);
        if (!last || draft.description.created > last->description.created) last = std::move(draft);
    }
    return last;
}

void explain_unstored(const unstored::Build& build, bool json) {
    if (json) {
        return print_json({{"key", Json()},
                           {"against", Json()},
                           {"inputs", Json::array()},
                           {"results", Json::array()},
                           {"outcome", name_of(build.outcome)},
                           {"reason", name_of(build.reason)},
                           {"detail", build.detail},
                           {"application", build.application},
                           {"options", build.options}});
    }
    print_text(std::format("The last build that did not hit was by {}, {}{}.\n", build.application,
                           show_age(build.ended),
                           build.options.empty() ? "" : ", with the options " + build.options));
    print_text(
        build.outcome == Outcome::failed
            ? "It failed. Failed builds are never stored, so the driver compiles it each time."
            : std::format("It went uncached ({}){}", name_of(build.reason),
                          build.detail.empty() ? "." : ": " + build.detail));
}

/// Of the entries that could be the same program, the one with the fewest differences.
std::optional<Entry> nearest(const Entry& entry, std::vector<Row> rows) {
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
        Entry other = read_entry(row);
        const std::vector<Difference> differences = compare_inputs(other, entry, nullptr);
        const bool same_source = std::ranges::none_of(differences, [](const Difference& item) {
            return matches_any("source IL binary", item.what);
        });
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
        std::format("{:.12}  {:.60} from {}, made {}", hex(row.key),
                    row.kernels.empty() ? step_name(entry.description.step) : row.kernels,
                    row.application, show_age(row.created)));
}

void print_differences(const std::string& title, const std::vector<Difference>& differences) {
    if (differences.empty()) return;
    std::println("\n{}", paint(title, Colour::bold));
    for (const auto& [what, lines, _] : differences) {
        print_line("  " + printable(what));
        for (const std::string& line : lines) {
            std::println("    {}", paint(wrap(printable(line, "\t"), room_on(stdout), 6),
                                         line.starts_with('-') ? Colour::red : Colour::green));
        }
    }
}

}  // namespace

int explain(const Settings& settings, const Arguments& arguments) {
    const std::vector<std::string>& prefixes = arguments.filter.keys;
    const Store store(settings);
    const std::vector<Row> rows = visible_entries(store);
    const auto named = [&](const std::string& prefix) {
        return read_entry(find_one(rows, prefix));
    };
    const std::optional<Entry> chosen =
        prefixes.empty() ? last_miss(own_folder(store), rows) : named(prefixes.back());
    if (const auto build = prefixes.empty() ? unstored::get(own_folder(store)) : std::nullopt;
        build && (!chosen || build->ended > chosen->description.created)) {
        explain_unstored(*build, arguments.json);
        return 0;
    }
    if (!chosen) throw std::runtime_error("the cache is empty: there is no miss to explain");
    const Entry& entry = *chosen;
    const std::optional<Entry> other =
        prefixes.size() == 2 ? named(prefixes.front()) : nearest(entry, rows);
    const auto inputs = other ? compare_inputs(*other, entry, &store) : std::vector<Difference>();
    const auto results =
        prefixes.size() == 2 ? compare_results(*other, entry) : std::vector<Difference>();

    if (arguments.json) {
        print_json({{"key", hex(entry.key)},
                    {"against", other ? Json(hex(other->key)) : Json()},
                    {"inputs", inputs},
                    {"results", results}});
    } else if (!other) {
        print_text(
            introduce(entry) +
            "\n\nNothing like it is in the cache: it was built for the first time, or its entry "
            "had been removed.");
    } else {
        const Folder* folder = find_one(rows, hex(other->key)).folder;
        print_labelled(
            "- ", 2,
            introduce(*other) +
                (folder != store.own() ? ", prebuilt in " + folder->root().string() : ""));
        print_labelled("+ ", 2, introduce(entry));
        print_differences(prefixes.size() == 2 ? "Their inputs differ in:"
                                               : "It missed the nearest entry because of:",
                          inputs);
        if (std::ranges::any_of(inputs, &Difference::lacks_text)) {
            print_text(
                "\nThe changed lines cannot be shown, because one of the entries has no recipe. A "
                "prebuilt entry has one only if it was made with --with-sources.");
        }
        print_differences("Their results differ in:", results);
        if (inputs.empty()) print_line("\nThat is one and the same entry.");
    }
    return 0;
}

}  // namespace clcache::cli
