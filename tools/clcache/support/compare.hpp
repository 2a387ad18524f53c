// What sets two entries apart.
#pragma once

#include "store/store.hpp"

namespace clcache::cli {

struct Difference {
    std::string what;  ///< such as "header v.h" or "variable NAME"
    /// Each starts with "- " for the first entry, or "+ " for the second.
    std::vector<std::string> lines;
    bool lacks_text = false;  ///< a source or header of which only the hash is known
};

/// What makes their keys differ. With `recipes`, down to the lines of sources and headers.
std::vector<Difference> compare_inputs(const Entry& first, const Entry& second,
                                       const Store* recipes);
/// How the results differ: build time, and each kernel's memory.
std::vector<Difference> compare_results(const Entry& first, const Entry& second);

/// The options, the driver's variables, and the macros that the recipe's source and headers define.
std::vector<std::string> list_definitions(const Entry& entry, const Store& recipes);
/// Each part of the key by its name and a short hash, such as "source:3fa9c0".
std::vector<std::string> list_hashes(const Entry& entry);

}  // namespace clcache::cli
