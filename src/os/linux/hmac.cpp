// Only the courier has this file, because it needs all of libcrypto.
#include <openssl/hmac.h>

#include <stdexcept>

#include "util/digest.hpp"

namespace clcache {

Digest hmac_sha256(std::string_view secret, std::string_view message) {
    Digest tag{};
    if (HMAC(EVP_sha256(), secret.data(), static_cast<int>(secret.size()),
             reinterpret_cast<const uint8_t*>(message.data()), message.size(), tag.data(),
             nullptr) == nullptr) {
        throw std::runtime_error("OpenSSL gives no HMAC-SHA-256");
    }
    return tag;
}

}  // namespace clcache
