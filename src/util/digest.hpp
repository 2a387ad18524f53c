#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace clcache {

using Digest = std::array<uint8_t, 32>;
/// These two come from each system's cryptographic library, so their code is under src/os.
Digest sha256(std::string_view bytes);
Digest hmac_sha256(std::string_view secret, std::string_view message);

/// XXH3-128: tells accidental change at memory speed. Not proof against forgery.
using Checksum = std::array<uint8_t, 16>;
Checksum checksum(std::string_view bytes);
/// With a secret seed, two texts that were prepared to have one plain checksum are told apart.
Checksum checksum(std::string_view bytes, uint64_t seed);

constexpr std::string_view hex_digits = "0123456789abcdef";
std::string hex(std::span<const uint8_t> bytes);
std::optional<Digest> parse_digest(std::string_view text);

}  // namespace clcache
