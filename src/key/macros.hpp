// Expands the operand of a computed #include. Only the driver knows which branches are taken, so
// every definition of a macro counts, and so does its being undefined.
#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace clcache {

class Macros {
public:
    /// `definition` is the text after `#define`, and must outlive this object.
    /// `certain` says that the macro is defined from the start, as with -D.
    void define(std::string_view definition, bool certain);
    void undefine(std::string_view name);

    struct Expansions {
        std::set<std::string> headers;  ///< each as "name" or <name>
        /// A name was put together from words, any of which might be a macro of the driver's.
        bool assembled = false;
    };
    /// Throws Uncacheable if the driver's macros may take part, or there are too many choices.
    Expansions expand(std::string_view operand);

    struct Known {
        std::vector<std::string_view> definitions;  ///< each from just after the name
        bool certain = false;
        bool undefined = false;
    };
    using Table = std::map<std::string_view, Known>;

private:
    Table table_;
    bool doubtful_ = false;
    size_t budget_ = 2'000'000;  ///< of tokens, for all expansions together
};

}  // namespace clcache
