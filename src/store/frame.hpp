// The wrapping of every keyed file. In the notation of util/archive.hpp:
//
//   frame    := "clcache\0" number(version) body checksum
//   body     := number(kind) key[32] number(build time in microseconds) list(text(section))
//   checksum := XXH3-128 of all that comes before it, 16 bytes
//
// Later versions may change only the body, so that any version can tell "newer" from "damaged".
#pragma once

#include <optional>
#include <vector>

#include "key/request.hpp"
#include "store/compress.hpp"
#include "util/archive.hpp"

namespace clcache {

enum class Kind : uint8_t { entry, recipe, job, driver, unstored, sequences, scan };

struct FrameHeader {
    Kind kind = Kind::entry;
    Key key{};
    uint64_t build_micros = 0;
    static void fields(auto& self, auto& visit) { visit(self.kind, self.key, self.build_micros); }
};

struct Frame {
    FrameHeader header;
    std::vector<std::string_view> sections;  ///< views into the frame's bytes
};

struct NewerFormat : std::runtime_error {
    NewerFormat() : std::runtime_error("it was written by a newer clcache") {}
};

constexpr uint64_t max_frame_size = 2 * max_section_size;
constexpr size_t frame_header_size = 64;

std::string write_frame(const FrameHeader& header, const std::vector<std::string_view>& sections);
/// Throws Damaged, also for a frame of another kind or key or number of sections, or NewerFormat.
Frame read_frame(std::string_view bytes, Kind kind, const Key& key, size_t sections);
/// Reads the start of a frame, unchecked. Empty if it is not of this version.
std::optional<FrameHeader> read_frame_header(std::string_view start);
/// Whether these are the bytes of a sound frame that this version must leave alone.
bool is_newer(std::string_view bytes);

}  // namespace clcache
