#include "os/windows/win32.hpp"
// This needs windows.h first.
#include <bcrypt.h>

#include "util/digest.hpp"

namespace clcache {
namespace {

void require_success(NTSTATUS status) {
    if (status < 0) throw std::runtime_error("the cryptography of Windows failed");
}

BCRYPT_ALG_HANDLE open_sha256(ULONG flags) {
    BCRYPT_ALG_HANDLE algorithm = nullptr;
    require_success(
        BCryptOpenAlgorithmProvider(&algorithm, BCRYPT_SHA256_ALGORITHM, nullptr, flags));
    return algorithm;
}

Digest hash_with(BCRYPT_ALG_HANDLE algorithm, std::string_view secret, std::string_view message) {
    const auto start = [](std::string_view bytes) {
        return reinterpret_cast<UCHAR*>(const_cast<char*>(bytes.data()));
    };
    if (message.size() > MAXDWORD) throw std::length_error("over 4 GiB");
    Digest digest{};
    require_success(BCryptHash(algorithm, start(secret), static_cast<ULONG>(secret.size()),
                               start(message), static_cast<ULONG>(message.size()), digest.data(),
                               sizeof digest));
    return digest;
}

}  // namespace

Digest sha256(std::string_view bytes) {
    static auto* const algorithm = open_sha256(0);
    return hash_with(algorithm, {}, bytes);
}

Digest hmac_sha256(std::string_view secret, std::string_view message) {
    static auto* const algorithm = open_sha256(BCRYPT_ALG_HANDLE_HMAC_FLAG);
    return hash_with(algorithm, secret, message);
}

std::string os::unique_name() {
    std::array<uint8_t, 8> bytes{};
    require_success(
        BCryptGenRandom(nullptr, bytes.data(), sizeof bytes, BCRYPT_USE_SYSTEM_PREFERRED_RNG));
    return hex(bytes);
}

}  // namespace clcache
