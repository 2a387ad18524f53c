// The wrapping of every value on a remote. In the notation of util/archive.hpp:
//
//   blob   := header tag content
//   header := "clcache parcel\0\0" number(size of content) SHA-256(content)
//   tag    := HMAC-SHA-256(secret, header name)
//
// So a forgery shows in its first 88 bytes, and a blob is good under one name only.
#pragma once

#include <string>
#include <string_view>

namespace clcache::courier {

struct SignedBlob {
    std::string_view secret;
    std::string_view name;

    std::string wrap(std::string_view content) const;
    /// Whether enough has come to tell that it is ours. Throws Failure if it is not.
    bool check_start(std::string_view start) const;
    /// Throws Failure.
    std::string_view unwrap(std::string_view bytes) const;
};

}  // namespace clcache::courier
