#include "support/listing.hpp"

#include <format>
#include <nlohmann/json.hpp>
#include <print>
#include <set>

#include "support/variants.hpp"

namespace clcache::cli {
namespace {

void sort_rows(std::vector<Row>& rows, const Order& order) {
    const auto sort = [&](auto member, auto direction) {
        std::ranges::stable_sort(rows, direction, member);
    };
    if (order.by == "used" || order.by.empty()) sort(&Row::last_used, std::greater());
    if (order.by == "created") sort(&Row::created, std::greater());
    if (order.by == "size") sort(&Row::size, std::greater());
    if (order.by == "time") sort(&Row::build_micros, std::greater());
    if (order.by == "hits") sort(&Row::hits, std::greater());
    if (order.by == "kernel") sort(&Row::kernels, std::less());
    if (order.by == "application") sort(&Row::application, std::less());
    if (order.by == "device") sort(&Row::device, std::less());
    if (order.reverse) std::ranges::reverse(rows);
}

void add_figure_columns(std::vector<Column>& columns) {
    for (const char* title : {"SIZE", "BUILD", "HITS", "USED"})
        columns.push_back({.title = title, .right = true});
}

Cells figures_of(const Row& row) {
    return {show_size(row.size), show_duration(static_cast<uint64_t>(row.build_micros)),
            std::to_string(row.hits), show_age(row.last_used)};
}

std::string kernels_of(const Row& row) {
    std::string kernels = row.kernels;
    std::ranges::replace(kernels, ';', ',');
    return kernels.empty() ? std::format("({})", step_name(static_cast<Step>(row.step))) : kernels;
}

struct NameColumns {
    bool application = true;
    bool device = true;
};

void print_entry_table(const Store& store, const std::vector<Row>& rows, NameColumns names) {
    constexpr size_t longest_label = 200;
    const std::vector<std::string> labels = variant_labels(store, rows);
    const bool has_labels = !std::ranges::all_of(labels, &std::string::empty);
    std::vector<Column> columns = {{"KEY"},
                                   {.title = "KERNELS", .overflow = Column::Overflow::cut}};
    if (names.application)
        columns.push_back({.title = "APPLICATION", .overflow = Column::Overflow::cut});
    if (names.device) columns.push_back({.title = "DEVICE", .overflow = Column::Overflow::cut});
    add_figure_columns(columns);
    if (has_labels) columns.push_back({.title = "DIFFERS IN", .overflow = Column::Overflow::wrap});

    std::vector<Cells> table;
    table.reserve(rows.size() + 1);
    for (size_t i = 0; i < rows.size(); ++i) {
        const Row& row = rows[i];
        Cells& cells = table.emplace_back(Cells{hex(row.key).substr(0, 12), kernels_of(row)});
        if (names.application) cells.push_back(row.application);
        if (names.device) cells.push_back(row.device);
        cells.append_range(figures_of(row));
        if (row.folder != nullptr && row.folder != store.own()) cells.back() = "prebuilt";
        if (has_labels) cells.push_back(cut(labels[i], longest_label));
    }
    print_table(columns, std::move(table));
}

/// A group for each application and device, in the order of their first rows. Applications that
/// have only one entry share a group.
std::vector<std::vector<Row>> groups_of(std::vector<Row> rows) {
    using Names = std::pair<std::string, std::string>;
    std::map<Names, size_t> counts;
    for (const Row& row : rows) ++counts[{row.application, row.device}];
    std::map<Names, size_t> places;
    std::vector<std::vector<Row>> groups;
    for (Row& row : rows) {
        Names names = {row.application, row.device};
        if (counts[names] == 1) names.first.clear();
        const auto [place, fresh] = places.try_emplace(names, groups.size());
        if (fresh) groups.emplace_back();
        groups[place->second].push_back(std::move(row));
    }
    return groups;
}

/// What all rows have in common goes into the heading, and gets no column.
void print_group(const Store& store, const std::vector<Row>& rows, bool with_total) {
    std::set<std::string> applications;
    std::set<std::string> devices;
    for (const Row& row : rows) {
        applications.insert(row.application);
        devices.insert(row.device);
    }
    const auto name = [](const std::set<std::string>& names, std::string_view kind) {
        return names.size() == 1 ? printable(*names.begin()) : counted(names.size(), kind);
    };
    print_text(name(applications, "application") + " on " + name(devices, "device") +
               (with_total ? ": " + total_of(rows) : ""));
    print_entry_table(store, rows,
                      {.application = applications.size() > 1, .device = devices.size() > 1});
}

}  // namespace

void print_entries(const Store& store, std::vector<Row> rows, const Order& order, bool json) {
    sort_rows(rows, order);
    if (json) {
        // An object a line: a hundred thousand of them need not be held at once.
        std::print("[");
        for (const Row& row : rows)
            std::print("{}\n{}", &row == &rows.front() ? "" : ",", to_text(to_json(row)));
        std::println("{}]", rows.empty() ? "" : "\n");
        return;
    }
    if (rows.empty()) return;
    // For grep and awk, each line is complete.
    if (!os::terminal_width(stdout)) return print_entry_table(store, rows, {});
    // Groups would break up an order that was asked for.
    if (!order.by.empty()) return print_group(store, rows, /*with_total=*/false);
    const std::vector<std::vector<Row>> groups = groups_of(std::move(rows));
    for (const std::vector<Row>& group : groups) {
        if (&group != &groups.front()) print_line("");
        print_group(store, group, /*with_total=*/groups.size() > 1);
    }
}

void print_applications(const std::vector<Row>& rows, const Order& order, bool json) {
    std::map<std::string, Row> sums;
    std::map<std::string, size_t> entries;
    for (const Row& row : rows) {
        Row& sum = sums[row.application];
        sum.application = row.application;
        sum.size += row.size;
        sum.build_micros += row.build_micros;
        sum.hits += row.hits;
        sum.created = std::max(sum.created, row.created);
        sum.last_used = std::max(sum.last_used, row.last_used);
        ++entries[row.application];
    }
    std::vector<Row> sorted;
    sorted.reserve(sums.size());
    for (const auto& [application, sum] : sums) sorted.push_back(sum);
    sort_rows(sorted, order);

    Json all = Json::array();
    std::vector<Cells> table;
    for (const Row& sum : sorted) {
        const size_t count = entries[sum.application];
        const Json figures = to_json(sum);
        Json& item = all.emplace_back(Json{{"application", sum.application}, {"entries", count}});
        for (const char* name : {"size", "build_seconds", "hits", "last_used"})
            item[name] = figures[name];
        table.emplace_back(Cells{sum.application, std::to_string(count)})
            .append_range(figures_of(sum));
    }
    if (json) return print_json(all);
    std::vector<Column> columns = {{.title = "APPLICATION", .overflow = Column::Overflow::cut},
                                   {.title = "ENTRIES", .right = true}};
    add_figure_columns(columns);
    if (!table.empty()) print_table(columns, std::move(table));
}

std::string total_of(const std::vector<Row>& rows) {
    uint64_t size = 0;
    for (const Row& row : rows) size += row.size;
    return counted(rows.size(), "entry", "entries") + ", " + show_size(size);
}

}  // namespace clcache::cli
