#include "util/digest.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <bit>

namespace clcache {

Checksum checksum(std::string_view bytes) {
    return checksum(bytes, 0);
}

Checksum checksum(std::string_view bytes, uint64_t seed) {
    XXH128_canonical_t sum;
    XXH128_canonicalFromHash(&sum, XXH3_128bits_withSeed(bytes.data(), bytes.size(), seed));
    return std::bit_cast<Checksum>(sum);
}

std::string hex(std::span<const uint8_t> bytes) {
    std::string text;
    text.reserve(2 * bytes.size());
    for (const uint8_t byte : bytes) (text += hex_digits[byte >> 4]) += hex_digits[byte & 15];
    return text;
}

std::optional<Digest> parse_digest(std::string_view text) {
    Digest digest{};
    if (text.size() != 2 * digest.size()) return std::nullopt;
    for (size_t i = 0; i < text.size(); ++i) {
        const char c = text[i];
        const bool digit = c >= '0' && c <= '9';
        if (!digit && (c < 'a' || c > 'f')) return std::nullopt;
        digest[i / 2] = static_cast<uint8_t>(digest[i / 2] << 4 | (digit ? c - '0' : c - 'a' + 10));
    }
    return digest;
}

}  // namespace clcache
