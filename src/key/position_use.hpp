// What code can see besides its own text: the time, its path, its columns, and other files.
#pragma once

#include <span>
#include <string_view>

namespace clcache {

struct PositionUse {
    bool paths = false;
    bool columns = false;
    bool through_builtins = false;  ///< lines, columns or paths, after preprocessing
};

/// Looks through lexed code for the names that reveal those things, written out or in pieces that
/// `##` could join. Throws Uncacheable for those that no key can cover.
PositionUse find_position_use(std::span<const std::string_view> codes);

}  // namespace clcache
