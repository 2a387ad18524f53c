#include "store/bundle.hpp"

#include "key/key.hpp"

namespace clcache {
namespace {

constexpr std::string_view bundle_magic("clcache bundle\0\0", 16);

std::string bundle_header() {
    return std::string(bundle_magic) + encode(format_version);
}

std::string_view sum_of(std::string_view frame) {
    return frame.substr(frame.size() - sizeof(Checksum));
}

}  // namespace

BundleWriter::BundleWriter(fs::path path, bool holds_sources)
    : path_(std::move(path)),
      temporary_(path_.string() + '.' + os::unique_name()),
      file_(os::File::create(temporary_, holds_sources ? os::Permissions::user_only()
                                                       : os::Permissions::everyone_reads())
                .value()) {}

BundleWriter::~BundleWriter() {
    os::remove(temporary_);
}

void BundleWriter::add(std::string_view frame) {
    if (sums_.empty()) file_.write(bundle_header());
    file_.write(encode(frame));
    sums_ += sum_of(frame);
}

uint64_t BundleWriter::finish() {
    if (sums_.empty()) file_.write(bundle_header());
    const uint64_t size = file_.write(encode(uint64_t{0}, checksum(sums_)));
    file_.flush();
    os::rename(temporary_, path_);
    return size;
}

bool starts_as_bundle(const fs::path& path) {
    const std::optional<os::File> file = os::File::open(path);
    std::string start(bundle_magic.size(), '\0');
    return file && file->status().regular && file->read(0, start) == bundle_magic;
}

void read_bundle(const os::File& file,
                 const std::function<void(const FrameHeader&, std::string_view)>& visit) {
    const uint64_t size = file.status().size;
    uint64_t offset = 0;
    const auto take = [&](uint64_t count) {
        if (count > size - offset) throw Damaged("it is cut short");
        std::string bytes(count, '\0');
        bytes.resize(file.read(std::exchange(offset, offset + count), bytes).size());
        return bytes;
    };
    if (size < bundle_magic.size() || take(bundle_magic.size()) != bundle_magic)
        throw Damaged("it is not a clcache bundle");
    if (decode<uint64_t>(take(8)) != format_version)
        throw Damaged("it is damaged, or from a newer clcache");

    std::string sums;
    while (const auto length = decode<uint64_t>(take(8))) {
        if (length > max_frame_size) throw Damaged("a part is over the limit of 2 GiB");
        const std::string frame = take(length);
        const std::optional<FrameHeader> header = read_frame_header(frame);
        if (!header || (header->kind != Kind::entry && header->kind != Kind::recipe)) {
            throw Damaged("a part is neither an entry nor a recipe");
        }
        visit(*header, frame);
        sums += sum_of(frame);
    }
    if (decode<Checksum>(take(sizeof(Checksum))) != checksum(sums) || offset != size) {
        throw Damaged("its checksum is wrong");
    }
}

}  // namespace clcache
