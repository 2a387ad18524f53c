#include "os/file.hpp"

#include "os/helper.hpp"
#include "os/memory.hpp"
#include "util/archive.hpp"

namespace clcache::os {

std::string FileInfo::stamp() const {
    return encode(id.number, size, modified.time_since_epoch().count(),
                  changed.time_since_epoch().count());
}

File& File::operator=(File&& other) noexcept {
    std::swap(handle_, other.handle_);
    return *this;
}

std::string File::read_all(uint64_t limit) const {
    const uint64_t size = status().size;
    if (size > limit) throw std::length_error("the file is too large");
    std::string bytes = string_to_fill(size);
    bytes.resize(read(0, bytes).size());
    return bytes;
}

HeldHandle& HeldHandle::operator=(HeldHandle&& other) noexcept {
    std::swap(handle_, other.handle_);
    std::swap(id_, other.id_);
    return *this;
}

bool exists(const PathView& path) noexcept try {
    return status(path).has_value();
} catch (const std::exception&) {
    return false;
}

std::optional<std::string> read_file(const PathView& path, uint64_t limit) {
    const auto file = File::open(path);
    if (!file) return std::nullopt;
    return file->read_all(limit);
}

TemporaryFolder::TemporaryFolder() {
    const fs::path scratch = variable(scratch_variable);
    if (!scratch.empty()) make_folders(scratch, Permissions::user_only());
    path_ = os::absolute(scratch.empty() ? fs::temp_directory_path() : scratch) /
            ("clcache-" + unique_name());
    make_folders(path_, Permissions::user_only());
}

TemporaryFolder::~TemporaryFolder() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
}

}  // namespace clcache::os
