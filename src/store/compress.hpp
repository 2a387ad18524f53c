#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace clcache {

/// The most that one stored section may hold, packed or unpacked.
constexpr uint64_t max_section_size = uint64_t{1} << 30;

std::string compress(std::string_view bytes);
/// These throw Damaged. The declared size is checked before anything is allocated.
uint64_t unpacked_size(std::string_view packed);
std::string decompress(std::string_view packed);

}  // namespace clcache
