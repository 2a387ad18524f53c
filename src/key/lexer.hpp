// The first three phases of C translation, as clang performs them: trigraphs, line splices and
// comments.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace clcache {

struct Lexed {
    /// The text with its lines spliced and each comment turned into one space.
    std::string code;
    /// Where line ends were taken out of `code`. The two together fix every line number.
    std::string layout;
    /// Where in `code` each directive's name may start, in every branch.
    std::vector<size_t> directives;
    /// A comment holds something that a compiler warns about.
    bool comments_matter = false;
};

struct Directive {
    std::string_view name;
    std::string_view operand;  ///< the rest of the line, without leading blanks
};

/// Linear. Throws Uncacheable where the reading depends on which branch is taken.
Lexed lex(const std::string& text, bool cxx);
Directive directive_at(std::string_view code, size_t offset);

/// Empty if the text has none. Not every compiler translates them.
std::optional<std::string> translate_trigraphs(std::string_view text);

constexpr bool is_blank(char c) {
    return c == ' ' || c == '\t' || c == '\v' || c == '\f' || c == '\0';
}
constexpr bool is_line_end(char c) {
    return c == '\n' || c == '\r';
}
constexpr bool is_word_char(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
}

constexpr std::string_view skip_blanks(std::string_view text) {
    while (!text.empty() && is_blank(text[0])) text.remove_prefix(1);
    return text;
}
constexpr std::string_view trim_end(std::string_view text) {
    while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
    return text;
}
constexpr std::string_view leading_word(std::string_view text) {
    size_t size = 0;
    while (size < text.size() && is_word_char(text[size])) ++size;
    return text.substr(0, size);
}
constexpr std::string_view rest_of_line(std::string_view text) {
    size_t size = 0;
    while (size < text.size() && !is_line_end(text[size])) ++size;
    return text.substr(0, size);
}

/// The size of the string or character literal that `text` starts with. One that is not closed
/// runs to the end of its line.
size_t literal_size(std::string_view text);

}  // namespace clcache
