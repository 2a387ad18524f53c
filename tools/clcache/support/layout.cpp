#include "support/layout.hpp"

#include <format>
#include <numeric>
#include <print>

#include "os/process.hpp"

namespace clcache::cli {
namespace {

constexpr size_t column_gap = 2;

bool starts_letter(char c) {
    return (c & 0xc0) != 0x80;
}

size_t width_of(std::string_view text) {
    return static_cast<size_t>(std::ranges::count_if(text, starts_letter));
}

/// The length of the start of `text` that must stay on one line, with the spaces before it.
size_t unbreakable_length(std::string_view text, size_t room) {
    const size_t start = std::min(text.find_first_not_of(' '), text.size());
    const auto end_of_word = [&](size_t from) {
        return std::min(text.find_first_of(" \n", from), text.size());
    };
    const size_t end = end_of_word(start);
    if (std::ranges::count(text.substr(0, end), '`') != 1) return end;
    const size_t closing = text.find_first_of("`\n", end);
    return closing != npos && end_of_word(closing) - start <= room ? end_of_word(closing) : end;
}

/// A word that is wider than the column goes on in the next line.
Cells lines_of_cell(const std::string& text, const Column& column, size_t width) {
    if (column.overflow != Column::Overflow::wrap || width_of(text) <= width)
        return {cut(text, width)};
    Cells lines;
    for (std::string& line : split(wrap(text, width), "\n")) {
        while (width_of(line) > width) {
            lines.push_back(line.substr(0, offset_of_letter(line, width)));
            line.erase(0, lines.back().size());
        }
        lines.push_back(std::move(line));
    }
    return lines;
}

/// The narrowest that a column with these cells may become.
size_t least_width(const Column& column, const std::vector<Cells>& rows, size_t place) {
    constexpr size_t longest_word = 30;
    size_t least = column.title.size();
    if (column.overflow == Column::Overflow::cut) return least;
    for (const Cells& row : rows) {
        if (column.overflow == Column::Overflow::never) {
            least = std::max(least, width_of(row[place]));
            continue;
        }
        for_each_piece(row[place], " ", [&](std::string_view word) {
            least = std::max(least, std::min(width_of(word), longest_word));
        });
    }
    return least;
}

/// The width of each column that there is room for.
std::vector<size_t> widths_for(const std::vector<Column>& columns, const std::vector<Cells>& rows,
                               size_t room) {
    constexpr size_t widest_cut = 60;
    std::vector<size_t> widths(columns.size());
    std::vector<size_t> least(columns.size());
    for (size_t i = 0; i < columns.size(); ++i) {
        for (const Cells& row : rows) widths[i] = std::max(widths[i], width_of(row[i]));
        if (columns[i].overflow == Column::Overflow::cut)
            widths[i] = std::min(widths[i], widest_cut);
        least[i] = least_width(columns[i], rows, i);
    }
    const auto fits = [&](const std::vector<size_t>& each) {
        return std::accumulate(each.begin(), each.end(), column_gap * (each.size() - 1)) <= room;
    };
    while (least.size() > 1 && !fits(least)) least.pop_back();
    widths.resize(least.size());
    while (!fits(widths) && widths != least) {
        size_t* widest = nullptr;
        for (size_t i = 0; i < widths.size(); ++i) {
            if (widths[i] > least[i] && (widest == nullptr || widths[i] > *widest))
                widest = &widths[i];
        }
        if (widest != nullptr) --*widest;
    }
    return widths;
}

}  // namespace

size_t room_on(std::FILE* stream) {
    return os::terminal_width(stream).value_or(SIZE_MAX);
}

size_t offset_of_letter(std::string_view text, size_t number) {
    for (size_t at = 0; at < text.size(); ++at) {
        if (starts_letter(text[at]) && number-- == 0) return at;
    }
    return text.size();
}

std::string cut(std::string text, size_t width) {
    if (width_of(text) > width) text.replace(offset_of_letter(text, width - 1), npos, "…");
    return text;
}

std::string wrap(std::string_view text, size_t width, size_t indent) {
    const size_t room = width - std::min(width, indent);
    const std::string next_line = '\n' + std::string(indent, ' ');
    std::string wrapped;
    size_t used = 0;
    while (!text.empty()) {
        if (text.front() == '\n') {
            wrapped += next_line;
            used = 0;
            text.remove_prefix(1);
            continue;
        }
        std::string_view word = text.substr(0, unbreakable_length(text, room));
        text.remove_prefix(word.size());
        if (used > 0 && used + width_of(word) > room) {
            word = trimmed(word);
            if (word.empty()) continue;
            wrapped += next_line;
            used = 0;
        }
        wrapped += word;
        used += width_of(word);
    }
    return wrapped;
}

void print_labelled(std::string_view label, size_t indent, std::string_view text) {
    std::println("{}{}", label, wrap(printable(text, "\n"), room_on(stdout), indent));
    std::fflush(stdout);  // so that it keeps its place among the messages
}

void print_text(std::string_view text) {
    print_labelled("", 0, text);
}

void print_message(std::string_view text) {
    const std::string message = printable(std::format("clcache: {}", text), "\n\t");
    std::fflush(stdout);
    print_to_stderr(wrap(message, room_on(stderr)));
}

void print_table(const std::vector<Column>& columns, std::vector<Cells> rows) {
    rows.emplace(rows.begin());
    for (const Column& column : columns) rows.front().emplace_back(column.title);
    for (Cells& row : rows) {
        for (std::string& cell : row) cell = printable(cell);
    }
    const size_t room = room_on(stdout);
    const std::vector<size_t> widths = widths_for(columns, rows, room);
    for (const Cells& row : rows) {
        Cells lines;
        for (size_t i = 0, start = 0; i < widths.size(); start += widths[i++] + column_gap) {
            const Cells parts = lines_of_cell(row[i], columns[i], widths[i]);
            lines.resize(std::max(lines.size(), parts.size()));
            for (size_t n = 0; n < parts.size() && !row[i].empty(); ++n) {
                const size_t padding = columns[i].right ? widths[i] - width_of(parts[n]) : 0;
                lines[n].append(start + padding - width_of(lines[n]), ' ') += parts[n];
            }
        }
        const Cells rest(row.begin() + std::ssize(widths), row.end());
        if (const std::string more(trimmed(join(rest, "  "))); !more.empty())
            lines.push_back("    " + wrap(more, room, 4));
        const std::string text = join(lines, "\n");
        std::println("{}", &row == &rows.front() ? paint(text, Colour::bold) : text);
    }
}

}  // namespace clcache::cli
