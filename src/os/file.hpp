// Files and folders. Absence is a value; every other failure throws std::system_error.
#pragma once

#include <compare>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "util/clock.hpp"

namespace clcache {
namespace fs = std::filesystem;
}

namespace clcache::os {

struct FileId {
    uint64_t device = 0;
    uint64_t inode = 0;
    bool operator==(const FileId&) const = default;
    bool operator<(const FileId& other) const {
        return std::pair(device, inode) < std::pair(other.device, other.inode);
    }
};

struct FileInfo {
    FileId id;
    uint64_t size = 0;
    uint64_t disk_size = 0;
    WallClock::time_point modified;
    WallClock::time_point changed;
    unsigned permissions = 0;
    unsigned owner = 0;
    unsigned group = 0;
    bool regular = false;
    bool folder = false;
    bool unlinked = false;

    /// Differs after any write, even one that restores size and mtime.
    std::string stamp() const;
    WallClock::duration age() const { return WallClock::now() - modified; }
};

enum class Lock { taken, busy, unsupported };

class File {
public:
    /// Never blocks, even on a FIFO.
    static std::optional<File> open(const std::string& path);
    /// Empty if the file exists already.
    static std::optional<File> create(const fs::path& path, unsigned permissions);
    /// Opens or creates, for reading and appending.
    static File append_to(const fs::path& path, unsigned permissions);
    /// A file with no name that other processes reach through `path_for_children`.
    static File anonymous();

    File(File&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
    File& operator=(File&& other) noexcept;
    ~File();

    FileInfo status() const;
    /// Fills `buffer` from `offset`, and returns the part that the file had.
    std::string_view read(uint64_t offset, std::string& buffer) const;
    /// Throws std::length_error, before allocating, if the file is over `limit`.
    std::string read_all(uint64_t limit) const;
    /// Returns the position after the written bytes.
    uint64_t write(std::string_view bytes) const;
    /// Makes what was written visible to other hosts, and reports a late full quota.
    void flush() const;
    /// Sets the modification time to now, if that is permitted.
    void touch() const;
    /// An advisory lock that ends with the file or the process. Never waits.
    Lock lock(bool exclusive) const;
    fs::path path_for_children() const;
    int descriptor() const { return fd_; }
    int release() { return std::exchange(fd_, -1); }

private:
    explicit File(int fd) : fd_(fd) {}
    int fd_;
};

std::optional<FileInfo> status(const std::string& path);
std::optional<std::string> read_file(const fs::path& path, uint64_t limit);
/// Whether a write failed for a full disk or a full quota.
bool is_out_of_space(const std::system_error& error);
/// Sets a file's modification time to now, if that is permitted. Never throws.
void touch(const fs::path& path);
/// Whether this call removed the file. Never throws.
bool remove(const fs::path& path);
/// Creates missing folders with exactly these permissions.
void make_folders(const fs::path& path, unsigned permissions);
/// Visits what a folder holds, without following links. A missing folder is empty.
void list(const fs::path& folder,
          const std::function<void(std::string_view name, const FileInfo&)>& visit);
/// Makes a network file system forget which names it believed absent from a folder.
void refresh(const fs::path& folder);
/// Whether only this kernel can have the folder mounted.
bool is_local(const fs::path& folder);
/// Random hexadecimal digits, for names that no other process or host picks.
std::string unique_name();

/// A private folder under the system's temporary one, removed with all that it holds.
class TemporaryFolder {
public:
    TemporaryFolder();
    TemporaryFolder(const TemporaryFolder&) = delete;
    TemporaryFolder& operator=(const TemporaryFolder&) = delete;
    ~TemporaryFolder();
    const fs::path& path() const { return path_; }

private:
    fs::path path_;
};

}  // namespace clcache::os
