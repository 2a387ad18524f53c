#include "store/frame.hpp"

#include "key/key.hpp"

namespace clcache {
namespace {

constexpr std::string_view magic("clcache\0", 8);
constexpr size_t body_offset = 16;

uint64_t version_of(std::string_view bytes) {
    if (!bytes.starts_with(magic) || bytes.size() < body_offset) return 0;
    return decode<uint64_t>(bytes.substr(magic.size()));
}

bool checks_out(std::string_view bytes) {
    if (bytes.size() < body_offset + sizeof(Checksum)) return false;
    const size_t size = bytes.size() - sizeof(Checksum);
    return checksum(bytes.substr(0, size)) == decode<Checksum>(bytes.substr(size));
}

}  // namespace

std::string write_frame(const FrameHeader& header, const std::vector<std::string_view>& sections) {
    Writer out{std::string(magic)};
    out(format_version, header, sections);
    out(checksum(out.bytes));
    return std::move(out.bytes);
}

Frame read_frame(std::string_view bytes, Kind kind, const Key& key, size_t sections) {
    if (is_newer(bytes)) throw NewerFormat();
    if (version_of(bytes) != format_version || !checks_out(bytes))
        throw Damaged("its checksum is wrong");
    Frame frame;
    Reader(bytes.substr(body_offset))(frame.header, frame.sections);
    if (frame.header.kind != kind || frame.header.key != key || frame.sections.size() != sections) {
        throw Damaged("it belongs under another name");
    }
    return frame;
}

std::optional<FrameHeader> read_frame_header(std::string_view start) {
    if (start.size() < frame_header_size || version_of(start) != format_version)
        return std::nullopt;
    return decode<FrameHeader>(start.substr(body_offset));
}

bool is_newer(std::string_view bytes) {
    return version_of(bytes) > format_version && checks_out(bytes);
}

}  // namespace clcache
