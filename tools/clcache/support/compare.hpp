// What sets two entries apart.
#pragma once

#include "store/store.hpp"

namespace clcache::cli {

struct Difference {
    std::string what;  ///< such as "header v.h" or "variable NAME"
    /// Each starts with "- " for the first entry, or "+ " for the second.
    std::vector<std::string> lines;
};

/// What makes their keys differ. With `recipes`, down to the lines of sources and headers.
std::vector<Difference> compare_inputs(const Entry& first, const Entry& second,
                                       const Store* recipes);
/// How the results differ: build time, and each kernel's memory.
std::vector<Difference> compare_results(const Entry& first, const Entry& second);

}  // namespace clcache::cli
