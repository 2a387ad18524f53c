#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "key/lexer.hpp"
#include "util/digest.hpp"
#include "util/lifetime.hpp"

namespace clcache {

/// One text that the preprocessor may read, with what it asks for in any of its branches.
/// Its views point into itself, so it stays where it was made.
class Source : NonCopyable {
public:
    /// `text` must outlive it. Throws Uncacheable.
    Source(const std::string& text, bool cxx);

    /// Blind to the text of comments, unless `exact` or a compiler would warn about one.
    Digest digest(bool exact) const;

    std::vector<std::string_view> codes;  ///< one for each way that compilers read the text
    /// The operands of #include and its kin and of __has_include: "name", <name> or macros.
    std::vector<std::string_view> includes;
    std::vector<std::string_view> definitions;
    std::vector<std::string_view> undefined;
    bool includes_next = false;

private:
    void read_directives(const Lexed& lexed);
    void read_existence_tests(const Directive& directive);

    std::string_view text_;
    std::vector<Lexed> readings_;
};

}  // namespace clcache
