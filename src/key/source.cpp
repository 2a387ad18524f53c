#include "key/source.hpp"

#include "key/reason.hpp"
#include "util/archive.hpp"
#include "util/text.hpp"

namespace clcache {
namespace {

/// What stands between the parenthesis that `text` starts with and its partner.
std::string_view in_parentheses(std::string_view text) {
    const std::string_view inside = skip_blanks(text.substr(1));
    if (inside.starts_with('"')) return inside.substr(0, literal_size(inside));
    if (inside.starts_with('<')) return inside.substr(0, inside.find('>') + 1);
    size_t size = 0;
    for (int open = 1; size < inside.size(); ++size) {
        open += inside[size] == '(' ? 1 : inside[size] == ')' ? -1 : 0;
        if (open == 0) break;
    }
    return inside.substr(0, size);
}

}  // namespace

Source::Source(const std::string& text, bool cxx) : text_(text) {
    readings_.push_back(lex(text, cxx));
    if (const auto translated = translate_trigraphs(text))
        readings_.push_back(lex(*translated, cxx));
    for (const Lexed& lexed : readings_) {
        codes.emplace_back(lexed.code);
        read_directives(lexed);
    }
}

void Source::read_directives(const Lexed& lexed) {
    for (const size_t offset : lexed.directives) {
        const Directive directive = directive_at(lexed.code, offset);
        const auto& [name, operand] = directive;
        if (name == "include" || name == "include_next" || name == "import" ||
            name == "__include_macros") {
            includes.push_back(operand);
            includes_next |= name == "include_next";
        } else if (name == "define") {
            definitions.push_back(operand);
        } else if (name == "undef") {
            undefined.push_back(operand);
        } else if (name == "embed" || (name == "pragma" && (operand.contains("dependency") ||
                                                            operand.contains("include_alias")))) {
            throw Uncacheable(Reason::unclear_text, '#' + std::string(name) + " names a file");
        }
        if (name == "if" || name == "elif" || name == "define") read_existence_tests(directive);
    }
}

void Source::read_existence_tests(const Directive& directive) {
    constexpr std::string_view test = "__has_include";
    const std::string_view line = directive.operand;
    for (size_t at = line.find(test); at != npos; at = line.find(test, at + 1)) {
        const std::string_view word = leading_word(line.substr(at));
        if ((word != test && word != "__has_include_next") ||
            (at > 0 && is_word_char(line[at - 1]))) {
            continue;
        }
        std::string_view before = trim_end(line.substr(0, at));
        if (before.ends_with('(')) before = trim_end(before.substr(0, before.size() - 1));
        if (before.ends_with("defined") || (directive.name == "define" && at == 0)) continue;

        // In a macro, the test is made wherever the macro is used, and perhaps on its argument.
        const std::string_view rest = skip_blanks(line.substr(at + word.size()));
        if (directive.name == "define" || !rest.starts_with('(')) {
            throw Uncacheable(Reason::computed_include, "__has_include is used through a macro");
        }
        const std::string_view operand = in_parentheses(rest);
        includes.push_back(operand);
        includes_next |= word != test;
        at += word.size() + operand.size();
    }
}

Digest Source::digest(bool exact) const {
    const Lexed& lexed = readings_.front();
    if (exact || readings_.size() > 1 || lexed.comments_matter)
        return sha256(encode(sha256(text_)));
    return sha256(encode(sha256(lexed.code), lexed.layout));
}

}  // namespace clcache
