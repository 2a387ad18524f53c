#include "key/lexer.hpp"

#include <array>

#include "key/reason.hpp"
#include "os/memory.hpp"
#include "util/archive.hpp"
#include "util/text.hpp"

namespace clcache {
namespace {

constexpr auto npos = std::string_view::npos;

[[noreturn]] void unclear(const char* what) {
    throw Uncacheable(Reason::unclear_text, what);
}

struct Splice {
    size_t offset;  ///< in the spliced text
    std::string_view removed;
};

/// The size of the backslash, blanks and line end that `text` starts with, or 0.
size_t splice_size(std::string_view text) {
    size_t size = 1;
    while (size < text.size() && is_blank(text[size]) && text[size] != '\0') ++size;
    if (size == text.size() || !is_line_end(text[size])) return 0;
    const bool pair =
        size + 1 < text.size() && is_line_end(text[size + 1]) && text[size + 1] != text[size];
    return size + (pair ? 2 : 1);
}

class Lexer {
public:
    Lexer(std::string_view text, bool cxx) : cxx_(cxx) {
        splice_lines(text);
        os::reserve_to_fill(out_.code, text_.size());
    }

    Lexed run() && {
        while (skip_plain_text()) {
            const char c = text_[at_];
            if (c == '/') {
                slash();
            } else if (c == '"' || c == '\'') {
                literal();
            } else if (c == '#' || c == '%') {
                hash();
            } else {
                directive_punctuation(c);
            }
        }
        keep_up_to(text_.size());
        for (; next_splice_ < splices_.size(); ++next_splice_) note_splice(out_.code.size());
        out_.layout = std::move(layout_.bytes);
        return std::move(out_);
    }

private:
    void splice_lines(std::string_view text) {
        size_t copied = 0;
        for (size_t at = text.find('\\'); at != npos; at = text.find('\\', at + 1)) {
            const size_t size = splice_size(text.substr(at));
            if (size == 0) continue;
            if (splices_.empty()) os::reserve_to_fill(spliced_, text.size());
            spliced_ += text.substr(copied, at - copied);
            splices_.push_back({spliced_.size(), text.substr(at, size)});
            copied = at + size;
        }
        text_ = splices_.empty() ? text : std::string_view(spliced_ += text.substr(copied));
    }

    bool skip_plain_text() {
        static constexpr auto stops = [] {
            std::array<uint8_t, 256> table{};
            for (const char c : std::string_view("\n\r<>")) table[static_cast<uint8_t>(c)] = 1;
            for (const char c : std::string_view("/\"'#%")) table[static_cast<uint8_t>(c)] = 2;
            return table;
        }();
        const uint8_t least = in_directive_ ? 1 : 2;
        size_t at = at_;
        while (at < text_.size() && stops[static_cast<uint8_t>(text_[at])] < least) ++at;
        at_ = at;
        return at_ < text_.size();
    }

    void note_splice(size_t code_offset) { layout_(code_offset, splices_[next_splice_].removed); }

    void keep_up_to(size_t end) {
        for (; next_splice_ < splices_.size() && splices_[next_splice_].offset <= end;
             ++next_splice_) {
            note_splice(out_.code.size() + splices_[next_splice_].offset - kept_);
        }
        out_.code += text_.substr(kept_, end - kept_);
        kept_ = end;
    }

    void hash() {
        const bool digraph = text_[at_] == '%';
        ++at_;
        if (digraph && !text_.substr(at_).starts_with(':')) return;
        if (digraph) ++at_;
        // A `#` inside a line is no directive, and taking it for one only finds too much.
        if (in_directive_) return;
        keep_up_to(at_);
        out_.directives.push_back(out_.code.size());
        in_directive_ = true;
        free_text_.reset();
    }

    void directive_punctuation(char c) {
        if (c == '<') {
            keep_up_to(at_);
            std::string_view before = trim_end(out_.code);
            if (before.ends_with('(')) before = trim_end(before.substr(0, before.size() - 1));
            in_header_name_ |= before.ends_with("include") || before.ends_with("include_next") ||
                               before.ends_with("import");
        } else {
            in_header_name_ = false;
            in_directive_ = c == '>';
        }
        ++at_;
    }

    /// Where a taken branch reads characters as they are, while a skipped one sees comments.
    bool in_verbatim_text() {
        if (!in_directive_) return false;
        keep_up_to(at_);
        const std::string_view line = std::string_view(out_.code).substr(out_.directives.back());
        if (!free_text_) {
            const std::string_view start = skip_blanks(line);
            const std::string_view name = leading_word(start);
            const std::string_view rest = skip_blanks(start.substr(name.size()));
            if (start.empty() || (name == "pragma" && rest.empty())) {
                if (line.size() > 4096) unclear("a directive with thousands of blanks");
                return false;
            }
            free_text_ = name == "error" || name == "warning" ||
                         (name == "pragma" && leading_word(rest) == "mark");
        }
        return in_header_name_ || *free_text_;
    }

    /// Keeps the rest of the line, which is right for both readings if both end with it.
    void keep_line() {
        const std::string_view line = rest_of_line(text_.substr(at_));
        const size_t open = line.rfind("/*");
        if (open != npos && line.find("*/", open + 2) == npos) {
            unclear("a comment of several lines that starts in a header name, #error or #warning");
        }
        if (in_header_name_ && line.substr(0, line.find('>')).find("/*") != npos) {
            unclear("a comment in a header name");
        }
        at_ += line.size();
    }

    void literal() {
        if (in_verbatim_text()) return keep_line();
        if (cxx_ && at_ > 0 &&
            (text_[at_] == '"' ? text_[at_ - 1] == 'R' : is_word_char(text_[at_ - 1]))) {
            unclear("a raw string or digit separator");
        }
        at_ += literal_size(text_.substr(at_));
    }

    void slash() {
        const std::string_view rest = text_.substr(at_);
        const bool block = rest.starts_with("/*");
        if (!block && !rest.starts_with("//")) {
            ++at_;
            return;
        }
        if (in_verbatim_text()) return keep_line();
        size_t size = 0;
        if (block) {
            const auto* end =
                static_cast<const char*>(memmem(rest.data() + 2, rest.size() - 2, "*/", 2));
            size = end != nullptr ? static_cast<size_t>(end - rest.data()) + 2 : rest.size();
            out_.comments_matter |= end == nullptr || contains(rest.substr(2, size - 2), "/*");
        } else {
            size = rest_of_line(rest).size();
        }
        drop_comment(rest.substr(0, size), block);
    }

    void drop_comment(std::string_view comment, bool block) {
        keep_up_to(at_);
        at_ += comment.size();
        kept_ = at_;
        for (; next_splice_ < splices_.size() &&
               splices_[next_splice_].offset < at_ + (block ? 0 : 1);
             ++next_splice_) {
            out_.comments_matter = true;
        }
        // Lines end in LF, CR LF or CR, so whether a CR has its LF counts too.
        std::string line_ends;
        for (size_t i = 0; block && i < comment.size(); ++i) {
            if (comment[i] > '\r') continue;
            if (comment[i] == '\n' ||
                (comment[i] == '\r' && !comment.substr(i + 1).starts_with('\n'))) {
                line_ends += comment[i];
            }
        }
        if (!line_ends.empty()) layout_(out_.code.size(), line_ends);
        out_.code += ' ';
    }

    bool cxx_;
    std::string spliced_;
    std::vector<Splice> splices_;
    std::string_view text_;
    size_t at_ = 0;
    size_t kept_ = 0;  ///< all before this is in `out_.code`, or dropped
    size_t next_splice_ = 0;
    bool in_directive_ = false;
    bool in_header_name_ = false;
    std::optional<bool> free_text_;
    Writer layout_;
    Lexed out_;
};

}  // namespace

size_t literal_size(std::string_view text) {
    size_t size = 1;
    while (size < text.size() && !is_line_end(text[size])) {
        const char c = text[size++];
        if (c == text[0]) break;
        if (c == '\\' && size < text.size() && !is_line_end(text[size])) ++size;
    }
    return size;
}

Lexed lex(std::string_view text, bool cxx) {
    return Lexer(text, cxx).run();
}

Directive directive_at(std::string_view code, size_t offset) {
    const std::string_view line = skip_blanks(rest_of_line(code.substr(offset)));
    const std::string_view name = leading_word(line);
    const std::string_view rest = line.substr(name.size());
    // Clang takes Unicode spaces for blanks.
    if (!rest.empty() && (rest[0] == '\\' || static_cast<uint8_t>(rest[0]) >= 0x80)) {
        unclear("a non-ASCII character beside a directive's name");
    }
    return {name, skip_blanks(rest)};
}

std::optional<std::string> translate_trigraphs(std::string_view text) {
    constexpr std::string_view from = "=/'()!<>-";
    constexpr std::string_view to = "#\\^[]|{}~";
    std::string translated;
    size_t copied = 0;
    for (size_t at = text.find("??"); at != npos && at + 2 < text.size();
         at = text.find("??", at + 1)) {
        const size_t which = from.find(text[at + 2]);
        if (which == npos) continue;
        (translated += text.substr(copied, at - copied)) += to[which];
        copied = at + 3;
    }
    if (copied == 0) return std::nullopt;
    return translated += text.substr(copied);
}

}  // namespace clcache
