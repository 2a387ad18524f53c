#pragma once

#include <algorithm>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

namespace clcache {

constexpr auto npos = std::string_view::npos;

/// Calls `visit` with each non-empty piece between separators.
void for_each_piece(std::string_view text, std::string_view separators, auto visit) {
    for (size_t at = text.find_first_not_of(separators); at != std::string_view::npos;) {
        const size_t end = text.find_first_of(separators, at);
        visit(text.substr(at, end - at));
        at = text.find_first_not_of(separators, end);
    }
}

inline std::vector<std::string> split(std::string_view text, std::string_view separators) {
    std::vector<std::string> pieces;
    for_each_piece(text, separators, [&](std::string_view piece) { pieces.emplace_back(piece); });
    return pieces;
}

std::string join(const std::vector<std::string>& pieces, std::string_view separator);

/// Whether `name` is in a space-separated list, where a final `*` stands for any ending.
inline bool matches_any(std::string_view list, std::string_view name) {
    bool found = false;
    for_each_piece(list, " ", [&](std::string_view item) {
        found |=
            item.ends_with('*') ? name.starts_with(item.substr(0, item.size() - 1)) : name == item;
    });
    return found;
}

/// Without white space at either end.
std::string_view trimmed(std::string_view text);
/// ASCII only: the host application's locale must not change what a word means.
std::string lower(std::string_view text);

/// Text that cannot act on a terminal: control characters and invalid UTF-8 become `\xNN`.
/// `keep` lists control characters to leave as they are.
std::string printable(std::string_view text, std::string_view keep = "");

/// A failure to print is no error.
void print_to_stderr(std::string_view line);
/// "clcache: …" on standard error.
void warn(std::string_view message);

}  // namespace clcache
