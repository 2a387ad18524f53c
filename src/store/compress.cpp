#include "store/compress.hpp"

#include <zstd.h>

#include <array>
#include <atomic>

#include "os/memory.hpp"
#include "util/archive.hpp"

namespace clcache {

std::string compress(std::string_view bytes) {
    if (bytes.size() > max_section_size) throw std::length_error("over 1 GiB");
    std::string packed(ZSTD_compressBound(bytes.size()), '\0');
    const size_t size = ZSTD_compress(packed.data(), packed.size(), bytes.data(), bytes.size(),
                                      ZSTD_CLEVEL_DEFAULT);
    if (ZSTD_isError(size)) throw std::runtime_error(ZSTD_getErrorName(size));
    packed.resize(size);
    packed.shrink_to_fit();
    return packed;
}

uint64_t unpacked_size(std::string_view packed) {
    // zstd's densest block turns 4 bytes into 128 KiB. Its two error values are over any limit.
    const uint64_t size = ZSTD_getFrameContentSize(packed.data(), packed.size());
    if (size > max_section_size || size > packed.size() * (ZSTD_BLOCKSIZE_MAX / 4)) {
        throw Damaged("a section declares an impossible size");
    }
    return size;
}

std::string decompress(std::string_view packed) {
    const uint64_t size = unpacked_size(packed);
    std::string bytes = os::string_to_fill(size);
    // Making a context asks CPUID, which traps in a virtual machine, so a few are kept.
    static std::array<std::atomic<ZSTD_DCtx*>, 8> spares;
    ZSTD_DCtx* context = nullptr;
    for (size_t i = 0; context == nullptr && i < spares.size(); ++i)
        context = spares[i].exchange(nullptr);
    if (context == nullptr) context = ZSTD_createDCtx();
    if (context == nullptr) throw std::bad_alloc();
    const size_t made =
        ZSTD_decompressDCtx(context, bytes.data(), size, packed.data(), packed.size());
    for (size_t i = 0; context != nullptr && i < spares.size(); ++i)
        context = spares[i].exchange(context);
    ZSTD_freeDCtx(context);
    if (made != size) throw Damaged("a section does not decompress");
    return bytes;
}

}  // namespace clcache
