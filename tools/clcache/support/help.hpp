// What --help prints.
#pragma once

#include <span>

#include "support/grammar.hpp"

namespace clcache::cli {

/// A word that has a meaning of its own in clcache.
struct Term {
    std::string_view name;
    std::string_view stem;  ///< finds it in a text, in the singular and the plural
    std::string_view meaning;
};
std::span<const Term> glossary();

/// The page of one command, or of the whole program. It defines each term that it uses.
std::string help_page(const CLI::App& command);

}  // namespace clcache::cli
