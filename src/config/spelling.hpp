// Suggestions for a misspelt setting, command or flag.
#pragma once

#include <cstdint>

#include "util/text.hpp"

namespace clcache {

/// How many letters must be added, removed, replaced or swapped to turn one word into the other.
inline size_t edit_distance(std::string_view from, std::string_view to) {
    std::vector<std::vector<size_t>> cost(from.size() + 1, std::vector<size_t>(to.size() + 1));
    for (size_t i = 0; i <= from.size(); ++i) {
        for (size_t j = 0; j <= to.size(); ++j) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            cost[i][j] = std::min({cost[i - 1][j] + 1, cost[i][j - 1] + 1,
                                   cost[i - 1][j - 1] + (from[i - 1] == to[j - 1] ? 0U : 1U)});
            if (i > 1 && j > 1 && from[i - 1] == to[j - 2] && from[i - 2] == to[j - 1])
                cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    }
    return cost[from.size()][to.size()];
}

/// The name that was most likely meant, or an empty string if none is close. A name is close if it
/// differs in few letters, or if one of the two contains the other. Names are in lower case.
inline std::string closest_name(std::string_view typed, const std::vector<std::string>& names) {
    const std::string word = lower(typed);
    std::string closest;
    size_t least = SIZE_MAX;
    for (const std::string& name : names) {
        const size_t distance = edit_distance(word, name);
        const size_t shorter = std::min(word.size(), name.size());
        const bool is_close = distance <= std::clamp<size_t>(shorter / 3, 1, 2) ||
                              (shorter >= 3 && (name.contains(word) || word.contains(name)));
        if (is_close && distance < least) {
            closest = name;
            least = distance;
        }
    }
    return closest;
}

}  // namespace clcache
