#include "os/memory.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <memory>

namespace clcache::os {

void reserve_to_fill(std::string& text, size_t size) {
    text.reserve(size);
    if (size < size_t{128} << 10) return;
    const auto page = static_cast<size_t>(getpagesize());
    void* start = text.data();
    constexpr int populate_write = 23;  // MADV_POPULATE_WRITE, which Linux before 5.14 refuses
    if (std::align(page, page, start, size) != nullptr)
        madvise(start, size / page * page, populate_write);
}

bool search(std::string_view text, std::string_view part) {
    return memmem(text.data(), text.size(), part.data(), part.size()) != nullptr;
}

}  // namespace clcache::os
