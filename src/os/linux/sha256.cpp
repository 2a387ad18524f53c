#include "util/digest.hpp"

// The plain SHA-256 functions link 30 KB of libcrypto and need no start-up. EVP would link all
// of it, read the host's OpenSSL configuration, and cost each process a millisecond.
#define OPENSSL_API_COMPAT 10101
#include <openssl/sha.h>

namespace clcache {

Digest sha256(std::string_view bytes) {
    SHA256_CTX state;
    SHA256_Init(&state);
    SHA256_Update(&state, bytes.data(), bytes.size());
    Digest digest;
    SHA256_Final(digest.data(), &state);
    return digest;
}

}  // namespace clcache
