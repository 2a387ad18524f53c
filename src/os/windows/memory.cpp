#include "os/memory.hpp"

#include <algorithm>
#include <functional>

namespace clcache::os {

void reserve_to_fill(std::string& text, size_t size) {
    text.reserve(size);
}

bool search(std::string_view text, std::string_view part) {
    return std::search(text.begin(), text.end(),
                       std::boyer_moore_horspool_searcher(part.begin(), part.end())) != text.end();
}

}  // namespace clcache::os
