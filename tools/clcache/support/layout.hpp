// Fits text and tables to a terminal. What goes to a pipe or a file is never wrapped, so that
// each record stays on one line.
#pragma once

#include "support/output.hpp"

namespace clcache::cli {

/// The width of a terminal. Any other stream has no limit.
size_t room_on(std::FILE* stream);

/// Breaks `text` between words, for a start in column `indent` and lines that end by column
/// `width`. Each line after the first is indented. A command in backquotes stays whole if it can.
std::string wrap(std::string_view text, size_t width, size_t indent = 0);

/// A paragraph on standard output.
void print_text(std::string_view text);
/// The same after a label that is `indent` columns wide. The label may be painted, and must be
/// printable.
void print_labelled(std::string_view label, size_t indent, std::string_view text);
/// A paragraph on standard error, after "clcache: ".
void print_message(std::string_view text);

struct Column {
    /// What becomes of a cell that is too wide.
    enum class Overflow { never, cut, wrap };
    std::string_view title;
    bool right = false;
    Overflow overflow = Overflow::never;
};
using Cells = std::vector<std::string>;
/// No title is ever cut. The columns that a terminal has no room for go on a line below each row.
void print_table(const std::vector<Column>& columns, std::vector<Cells> rows);

/// Where the letter with that number, from 0, starts in UTF-8 text. Past the last, the text's size.
size_t offset_of_letter(std::string_view text, size_t number);
/// Ends the text with "…" if it is wider than that.
std::string cut(std::string text, size_t width);

}  // namespace clcache::cli
