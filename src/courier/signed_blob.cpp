#include "courier/signed_blob.hpp"

#include "courier/operation.hpp"
#include "util/archive.hpp"

namespace clcache::courier {
namespace {

constexpr std::string_view magic("clcache parcel\0\0", 16);
constexpr size_t header_size = magic.size() + 8 + sizeof(Digest);
constexpr size_t content_offset = header_size + sizeof(Digest);

std::string header_for(std::string_view content) {
    return std::string(magic) + encode(content.size(), sha256(content));
}

Digest tag_for(const SignedBlob& blob, std::string_view header) {
    return hmac_sha256(blob.secret, std::string(header).append(blob.name));
}

[[noreturn]] void reject(const std::string& why) {
    throw Failure(ReplyCode::rejected, "what it holds " + why);
}

}  // namespace

std::string SignedBlob::wrap(std::string_view content) const {
    const std::string header = header_for(content);
    return (header + encode(tag_for(*this, header))).append(content);
}

bool SignedBlob::check_start(std::string_view start) const {
    if (!magic.starts_with(start.substr(0, magic.size()))) reject("is not clcache's");
    if (start.size() < content_offset) return false;
    // Comparing their hashes takes a time that tells nothing about the right tag.
    if (sha256(encode(tag_for(*this, start.substr(0, header_size)))) !=
        sha256(start.substr(header_size, sizeof(Digest))))
        reject("was signed with another secret, or for another key");
    if (start.size() - content_offset > decode<uint64_t>(start.substr(magic.size())))
        reject("has been altered");
    return true;
}

std::string_view SignedBlob::unwrap(std::string_view bytes) const {
    if (!check_start(bytes) || !bytes.starts_with(header_for(bytes.substr(content_offset))))
        reject("has been altered");
    return bytes.substr(content_offset);
}

}  // namespace clcache::courier
