#include "os/file.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <memory>

#include "os/linux/posix.hpp"
#include "util/digest.hpp"
#include "util/text.hpp"

namespace clcache::os {
namespace {

bool absent(int error) {
    return error == ENOENT || error == ENOTDIR || error == ENAMETOOLONG;
}

WallClock::time_point to_time(const timespec& time) {
    return WallClock::time_point(std::chrono::seconds(time.tv_sec) +
                                 std::chrono::nanoseconds(time.tv_nsec));
}

FileInfo to_status(const struct stat& info) {
    const auto size = static_cast<uint64_t>(info.st_size);
    return {.id = {info.st_dev, info.st_ino},
            .size = size,
            .disk_size = std::max(size, static_cast<uint64_t>(info.st_blocks) * 512),
            .modified = to_time(info.st_mtim),
            .changed = to_time(info.st_ctim),
            .regular = S_ISREG(info.st_mode),
            .folder = S_ISDIR(info.st_mode)};
}

Security to_security(const struct stat& info) {
    return {info.st_uid, info.st_gid, info.st_mode & 07777};
}

struct stat stat_of(int fd) {
    struct stat info{};
    if (fstat(fd, &info) != 0) fail("fstat");
    return info;
}

std::optional<struct stat> stat_of(const PathView& path) {
    struct stat info{};
    if (stat(path.text, &info) == 0) return info;
    if (absent(errno)) return std::nullopt;
    fail(path.text);
}

FileId id_of(int fd) {
    struct stat info{};
    return fstat(fd, &info) == 0 ? FileId{info.st_dev, info.st_ino} : FileId();
}

int open_file(const PathView& path, int flags, unsigned permissions = 0) {
    return uninterrupted([&] {
        return ::open(path.text, flags | O_CLOEXEC | O_NOCTTY | O_NONBLOCK, permissions & 0666);
    });
}

int create_file(const fs::path& path, int flags, unsigned permissions) {
    const int fd = open_file(path, flags | O_RDWR | O_CREAT | O_EXCL, permissions);
    // The umask must not lock the other users out of a shared or prebuilt folder.
    if (fd >= 0 && (permissions & 077) != 0) fchmod(fd, permissions & 0666);
    return fd;
}

using Folder = std::unique_ptr<DIR, decltype([](DIR* folder) { closedir(folder); })>;

}  // namespace

PathView::PathView(const fs::path& path) : text(path.c_str()) {}
PathView::PathView(const std::string& path) : text(path.c_str()) {}
PathView::PathView(const char* path) : text(path) {}

std::optional<File> File::open(const PathView& path) {
    const int fd = open_file(path, O_RDONLY);
    if (fd >= 0) return File(fd);
    if (absent(errno)) return std::nullopt;
    fail(path.text);
}

std::optional<File> File::create(const fs::path& path, Permissions permissions) {
    const int fd = create_file(path, 0, permissions.mode);
    if (fd >= 0) return File(fd);
    if (errno == EEXIST) return std::nullopt;
    fail(path);
}

File File::append_to(const fs::path& path, Permissions permissions) {
    int fd = open_file(path, O_RDWR | O_APPEND);
    if (fd < 0 && errno == ENOENT) fd = create_file(path, O_APPEND, permissions.mode);
    if (fd < 0 && errno == EEXIST)
        fd = open_file(path, O_RDWR | O_APPEND | O_CREAT, permissions.mode);
    if (fd < 0) fail(path);
    return File(fd);
}

File File::anonymous() {
    const int fd = memfd_create("clcache", MFD_CLOEXEC);
    if (fd < 0) fail("memfd_create");
    fcntl(fd, F_SETFL, O_APPEND);
    return File(fd);
}

File::~File() {
    if (handle_ >= 0) close(handle_);
}

FileInfo File::status() const {
    return to_status(stat_of(handle_));
}

Security File::security() const {
    return to_security(stat_of(handle_));
}

bool File::is_gone_from(const fs::path& /*path*/) const {
    return stat_of(handle_).st_nlink == 0;
}

std::string_view File::read(uint64_t offset, std::string& buffer) const {
    size_t done = 0;
    while (done < buffer.size()) {
        const ssize_t got = uninterrupted([&] {
            return pread(handle_, &buffer[done], buffer.size() - done,
                         static_cast<off_t>(offset + done));
        });
        if (got < 0) fail("read");
        if (got == 0) break;
        done += static_cast<size_t>(got);
    }
    return std::string_view(buffer).substr(0, done);
}

uint64_t File::write(std::string_view bytes) const {
    // Crossing `ulimit -f` would kill the host application with SIGXFSZ.
    rlimit limit{};
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY &&
        status().size + bytes.size() > limit.rlim_cur) {
        fail("write", EFBIG);
    }
    while (!bytes.empty()) {
        const ssize_t put =
            uninterrupted([&] { return ::write(handle_, bytes.data(), bytes.size()); });
        if (put < 0) fail("write");
        bytes.remove_prefix(static_cast<size_t>(put));
    }
    return static_cast<uint64_t>(lseek(handle_, 0, SEEK_CUR));
}

void File::flush() const {
    // NFS writes back on every close, and local file systems do nothing: cheaper than fsync.
    const int copy = fcntl(handle_, F_DUPFD_CLOEXEC, 0);
    if (copy < 0 || close(copy) != 0) fail("write");
}

Lock File::lock(LockMode mode) const {
    if (flock(handle_, (mode == LockMode::exclusive ? LOCK_EX : LOCK_SH) | LOCK_NB) == 0)
        return Lock::taken;
    return errno == EWOULDBLOCK ? Lock::busy : Lock::unsupported;
}

fs::path File::path_for_children() const {
    return "/proc" / fs::read_symlink("/proc/self") / "fd" / std::to_string(handle_);
}

int above_the_streams(int fd) {
    if (fd > STDERR_FILENO) return fd;
    const int moved = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(fd);
    return moved;
}

HeldHandle::HeldHandle(int handle) : handle_(handle), id_(id_of(handle)) {}

HeldHandle::HeldHandle(File file)
    : HeldHandle(above_the_streams(std::exchange(file.handle_, -1))) {}

HeldHandle::~HeldHandle() {
    if (const int fd = native(); fd >= 0) close(fd);
}

int HeldHandle::native() const {
    return handle_ >= 0 && id_of(handle_) == id_ ? handle_ : -1;
}

FileId HeldHandle::id() const {
    return id_;
}

bool HeldHandle::append(char byte) const {
    return ::write(native(), &byte, 1) == 1;
}

void append_to_parents_file(const fs::path& path, std::string_view bytes) {
    // The path holds a process id, which may be another's once that process has ended.
    if (link_target(path.c_str()).starts_with("/memfd:clcache"))
        File::append_to(path, Permissions::user_only()).write(bytes);
}

fs::path absolute(const fs::path& path) {
    return fs::absolute(path);
}

std::optional<FileInfo> status(const PathView& path) {
    const std::optional<struct stat> info = stat_of(path);
    return info ? std::optional(to_status(*info)) : std::nullopt;
}

std::optional<Security> security_of(const PathView& path) {
    const std::optional<struct stat> info = stat_of(path);
    return info ? std::optional(to_security(*info)) : std::nullopt;
}

std::optional<WallClock::time_point> creation_time(const fs::path& path) {
    struct statx info{};
    if (statx(AT_FDCWD, path.c_str(), 0, STATX_BTIME, &info) != 0 ||
        (info.stx_mask & STATX_BTIME) == 0)
        return std::nullopt;
    return to_time({info.stx_btime.tv_sec, info.stx_btime.tv_nsec});
}

bool is_stale(const std::system_error& error) {
    return error.code().value() == ESTALE;
}

bool is_out_of_space(const std::system_error& error) {
    return error.code().value() == ENOSPC || error.code().value() == EDQUOT;
}

void touch(const fs::path& path) {
    utimensat(AT_FDCWD, path.c_str(), nullptr, 0);
}

bool remove(const fs::path& path) {
    return unlink(path.c_str()) == 0;
}

void remove_or_throw(const fs::path& path) {
    fs::remove(path);
}

void rename(const fs::path& from, const fs::path& to) {
    fs::rename(from, to);
}

void make_folders(const fs::path& path, Permissions permissions) {
    int result = mkdir(path.c_str(), permissions.mode);
    if (result != 0 && errno == ENOENT && path.has_relative_path() && path.has_parent_path()) {
        make_folders(path.parent_path(), permissions);
        result = mkdir(path.c_str(), permissions.mode);
    }
    if (result != 0 && errno != EEXIST) fail(path);
    if (result == 0) chmod(path.c_str(), permissions.mode);
}

void grant(const fs::path& folder, Permissions permissions) {
    fs::permissions(folder, fs::perms(permissions.mode), fs::perm_options::add);
}

void list(const fs::path& folder,
          const std::function<void(std::string_view name, const FileInfo&)>& visit) {
    const Folder stream(opendir(folder.c_str()));
    if (!stream && absent(errno)) return;
    if (!stream) fail(folder);
    while (const dirent* item = readdir(stream.get())) {
        const std::string_view name = item->d_name;
        struct stat info{};
        if (name != "." && name != ".." &&
            fstatat(dirfd(stream.get()), item->d_name, &info, AT_SYMLINK_NOFOLLOW) == 0) {
            visit(name, to_status(info));
        }
    }
}

bool has_no_file_at(const std::vector<std::string>& paths) {
    return std::ranges::all_of(paths, [](const std::string& path) {
        const std::optional<FileInfo> found = status(path);
        return !found || found->folder;
    });
}

void refresh(const fs::path& folder) {
    const Folder stream(opendir(folder.c_str()));  // NFS revalidates on open: see nfs(5)
}

bool is_local(const fs::path& folder) {
    constexpr uint32_t zfs = 0x2fc12fc1;
    constexpr uint32_t bcachefs = 0xca451a4e;
    constexpr std::array<uint32_t, 8> local = {EXT4_SUPER_MAGIC,
                                               XFS_SUPER_MAGIC,
                                               BTRFS_SUPER_MAGIC,
                                               F2FS_SUPER_MAGIC,
                                               OVERLAYFS_SUPER_MAGIC,
                                               TMPFS_MAGIC,
                                               zfs,
                                               bcachefs};
    struct statfs info{};
    if (statfs(folder.c_str(), &info) == 0)
        return std::ranges::contains(local, static_cast<uint32_t>(info.f_type));
    return folder.has_relative_path() && is_local(folder.parent_path());
}

std::string unique_name() {
    std::array<uint8_t, 8> bytes{};
    if (getentropy(bytes.data(), bytes.size()) != 0) fail("getentropy");
    return hex(bytes);
}

}  // namespace clcache::os
