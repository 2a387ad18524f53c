#include "os/memory.hpp"

namespace clcache::os {

std::string string_to_fill(size_t size) {
    std::string text;
    reserve_to_fill(text, size);
    text.resize(size);
    return text;
}

}  // namespace clcache::os
