#include "util/digest.hpp"

// The plain SHA-256 functions link 30 KB of libcrypto and need no start-up. EVP would link all
// of it, read the host's OpenSSL configuration, and cost each process a millisecond.
#define OPENSSL_API_COMPAT 10101
#include <openssl/sha.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <bit>

namespace clcache {

Digest sha256(std::string_view bytes) {
    SHA256_CTX state;
    SHA256_Init(&state);
    SHA256_Update(&state, bytes.data(), bytes.size());
    Digest digest;
    SHA256_Final(digest.data(), &state);
    return digest;
}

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
