#include "key/lexer.hpp"

#include <cstring>
#include <utility>

#include "key/reason.hpp"
#include "os/memory.hpp"
#include "util/archive.hpp"
#include "util/text.hpp"

namespace clcache {
namespace {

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

/// Fresh memory costs more than all the reading, so one buffer holds the spliced text and, over
/// the part of it that has been read, the code.
class Lexer {
public:
    Lexer(const std::string& text, bool cxx) : cxx_(cxx) {
        out_.code = os::string_to_fill(text.size());
        splice_lines(text);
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
        for (; next_splice_ < splices_.size(); ++next_splice_) note_splice(written_);
        out_.code.resize(written_);
        out_.layout = std::move(layout_.bytes);
        return std::move(out_);
    }

private:
    std::string_view code() const { return {out_.code.data(), written_}; }

    void write(std::string_view piece) {
        std::memmove(&out_.code[written_], piece.data(), piece.size());
        written_ += piece.size();
    }

    void splice_lines(std::string_view text) {
        size_t copied = 0;
        for (size_t at = text.find('\\'); at != npos; at = text.find('\\', at + 1)) {
            const size_t size = splice_size(text.substr(at));
            if (size == 0) continue;
            write(text.substr(copied, at - copied));
            splices_.push_back({written_, text.substr(at, size)});
            copied = at + size;
        }
        text_ = text;
        if (splices_.empty()) return;
        write(text.substr(copied));
        out_.code.resize(std::exchange(written_, 0));
        text_ = out_.code;
    }

    /// The place of the next of these characters, or the end. strcspn tests 16 bytes at a time.
    size_t find_any(const char* characters, size_t from) const {
        from += std::strcspn(text_.data() + from, characters);
        while (from < text_.size() && text_[from] == '\0')
            from += 1 + std::strcspn(text_.data() + from + 1, characters);
        return from;
    }

    bool skip_plain_text() {
        at_ = find_any(in_directive_ ? "/\"'#%\n\r<>" : "/\"'#%", at_);
        return at_ < text_.size();
    }

    void note_splice(size_t code_offset) { layout_(code_offset, splices_[next_splice_].removed); }

    void keep_up_to(size_t end) {
        for (; next_splice_ < splices_.size() && splices_[next_splice_].offset <= end;
             ++next_splice_) {
            note_splice(written_ + splices_[next_splice_].offset - kept_);
        }
        write(text_.substr(kept_, end - kept_));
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
        out_.directives.push_back(written_);
        in_directive_ = true;
        free_text_.reset();
    }

    void directive_punctuation(char c) {
        if (c == '<') {
            keep_up_to(at_);
            std::string_view before = trim_end(code());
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
        const std::string_view line = code().substr(out_.directives.back());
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
        keep_up_to(at_);
        at_ = block ? read_block_comment() : find_any("\n\r", at_);
        kept_ = at_;
        for (; next_splice_ < splices_.size() &&
               splices_[next_splice_].offset < at_ + (block ? 0 : 1);
             ++next_splice_) {
            out_.comments_matter = true;
        }
        write(" ");
    }

    /// Notes its line ends, and returns where it ends.
    size_t read_block_comment() {
        const size_t inside = at_ + 2;
        std::string line_ends;
        size_t at = find_any("/\n\r", inside);
        for (; at < text_.size(); at = find_any("/\n\r", at + 1)) {
            const std::string_view rest = text_.substr(at);
            if (rest[0] == '/' && at > inside && text_[at - 1] == '*') break;
            out_.comments_matter |= rest.starts_with("/*");
            // Lines end in LF, CR LF or CR, so whether a CR has its LF counts too.
            if (rest[0] != '/' && !rest.starts_with("\r\n")) line_ends += rest[0];
        }
        out_.comments_matter |= at == text_.size();
        if (!line_ends.empty()) layout_(written_, line_ends);
        return std::min(at + 1, text_.size());
    }

    bool cxx_;
    std::vector<Splice> splices_;
    std::string_view text_;  ///< all of a std::string, so a NUL follows it
    size_t at_ = 0;
    size_t kept_ = 0;  ///< all before this is in `out_.code`, or dropped
    size_t written_ = 0;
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

Lexed lex(const std::string& text, bool cxx) {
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
