// Files and folders. A missing file is an empty result, and every other failure throws
// std::system_error. A file can be read, renamed over and removed while it is open or locked.
#pragma once

#include <compare>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "os/conventions.hpp"
#include "util/clock.hpp"
#include "util/lifetime.hpp"

namespace clcache {
namespace fs = std::filesystem;
}

namespace clcache::os {

/// A path as an argument. Text in UTF-8 is taken as it is, without being parsed.
struct PathView : NonCopyable {
    // NOLINTBEGIN(google-explicit-constructor): it stands for either kind of argument
    PathView(const fs::path& path);
    PathView(const std::string& path);
    PathView(const char* path);
    // NOLINTEND(google-explicit-constructor)
    fs::path::string_type converted;  ///< where the system needs another form
    const fs::path::value_type* text;
};

struct FileId {
    uint64_t device = 0;
    uint64_t number = 0;
    auto operator<=>(const FileId&) const = default;  // NOLINT(modernize-use-nullptr)
    static void fields(auto& self, auto& visit) { visit(self.device, self.number); }
};

struct FileInfo {
    FileId id;
    uint64_t size = 0;
    uint64_t disk_size = 0;
    WallClock::time_point modified;
    WallClock::time_point changed;
    bool regular = false;
    bool folder = false;

    /// Differs after any write, even one that restores size and mtime.
    std::string stamp() const;
    WallClock::duration age() const { return WallClock::now() - modified; }
};

enum class LockMode { shared, exclusive };
enum class Lock { taken, busy, unsupported };

class File {
public:
    /// Never blocks, even on a FIFO.
    static std::optional<File> open(const PathView& path);
    /// Empty if the file exists already.
    static std::optional<File> create(const fs::path& path, Permissions permissions);
    /// Opens or creates, for reading and appending.
    static File append_to(const fs::path& path, Permissions permissions);
    /// A file with no name that other processes reach through `path_for_children`.
    static File anonymous();

    File(File&& other) noexcept : handle_(std::exchange(other.handle_, -1)) {}
    File& operator=(File&& other) noexcept;
    ~File();

    FileInfo status() const;
    Security security() const;
    /// Whether it has been removed or replaced since it was opened by that path.
    bool is_gone_from(const fs::path& path) const;
    /// Fills `buffer` from `offset`, and returns the part that the file had.
    std::string_view read(uint64_t offset, std::string& buffer) const;
    /// Throws std::length_error, before allocating, if the file is over `limit`.
    std::string read_all(uint64_t limit) const;
    /// Returns the position after the written bytes.
    uint64_t write(std::string_view bytes) const;
    /// Makes what was written visible to other hosts, and reports a late full quota.
    void flush() const;
    /// An advisory lock that ends with the file or the process. Never waits.
    Lock lock(LockMode mode) const;
    fs::path path_for_children() const;

private:
    friend class HeldHandle;
    explicit File(NativeHandle handle) : handle_(handle) {}
    NativeHandle handle_;
};

/// A file or socket that stays open while the application or its driver runs. The application may
/// close it meanwhile and get its number for a file of its own, which must then be left alone.
class HeldHandle {
public:
    HeldHandle() = default;
    explicit HeldHandle(NativeHandle handle);
    /// Keeps the file's lock.
    explicit HeldHandle(File file);
    HeldHandle(HeldHandle&& other) noexcept
        : handle_(std::exchange(other.handle_, -1)), id_(other.id_) {}
    HeldHandle& operator=(HeldHandle&& other) noexcept;
    ~HeldHandle();

    /// The system's handle, or -1 if it no longer leads to what it was opened for.
    NativeHandle native() const;
    FileId id() const;
    /// Returns whether the byte was written.
    bool append(char byte) const;

private:
    NativeHandle handle_ = -1;
    FileId id_;
};

/// Appends to the file that `File::path_for_children` named, if its process is still there.
void append_to_parents_file(const fs::path& path, std::string_view bytes);

/// `path` must have a folder. Like those in os/conventions.hpp, this works on text.
constexpr std::string_view folder_of(std::string_view path) {
    const size_t last = path.find_last_of(path_separators);
    return path.substr(0, last == drive_size(path) ? last + 1 : last);
}
/// Unlike MinGW's std::filesystem, this keeps a path that starts with a server's name.
fs::path absolute(const fs::path& path);

std::optional<FileInfo> status(const PathView& path);
/// Whether each of the paths, which have folders, leads to nothing or to a folder.
bool has_no_file_at(const std::vector<std::string>& paths);
/// False also if the path cannot be reached.
bool exists(const PathView& path) noexcept;
std::optional<Security> security_of(const PathView& path);
/// Empty where the file system does not record it.
std::optional<WallClock::time_point> creation_time(const fs::path& path);
std::optional<std::string> read_file(const PathView& path, uint64_t limit);
/// Whether a read failed because another host has replaced the file.
bool is_stale(const std::system_error& error);
/// Whether a write failed for a full disk or a full quota.
bool is_out_of_space(const std::system_error& error);
/// Sets a file's modification time to now, if that is permitted. Never throws.
void touch(const fs::path& path);
/// Whether this call removed the file. Never throws.
bool remove(const fs::path& path);
/// The same, but it throws if the file is there and stays.
void remove_or_throw(const fs::path& path);
/// Replaces any file that has the new name.
void rename(const fs::path& from, const fs::path& to);
/// Creates missing folders with exactly these permissions.
void make_folders(const fs::path& path, Permissions permissions);
/// Adds these permissions to a folder's own.
void grant(const fs::path& folder, Permissions permissions);
/// Visits what a folder holds, without following links. A missing folder is empty.
void list(const fs::path& folder,
          const std::function<void(std::string_view name, const FileInfo&)>& visit);
/// Makes a network file system forget which names it believed absent from a folder.
void refresh(const fs::path& folder);
/// Whether only this kernel can have the folder mounted.
bool is_local(const fs::path& folder);
/// Random hexadecimal digits, for names that no other process or host picks.
std::string unique_name();

/// A private folder under the system's temporary one, or in a helper process under its scratch
/// folder. It is removed with all that it holds.
class TemporaryFolder : NonCopyable {
public:
    TemporaryFolder();
    ~TemporaryFolder();
    const fs::path& path() const { return path_; }

private:
    fs::path path_;
};

}  // namespace clcache::os
