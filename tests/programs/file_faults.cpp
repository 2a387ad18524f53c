// Preloaded, this makes the file system under $FAULT_DIR misbehave. $FAULTS lists:
//   nfs        it reports itself as NFS, and the host is called $FAULT_HOST, with another kernel
//   nolock     flock fails with ENOLCK
//   quota      written data is refused on close, as NFS reports a full quota
//   full       writes fail with ENOSPC
//   stale      one file operation in three fails with ESTALE, by $FAULT_SEED
//   late       an entry is invisible until it is a second old
//   slow       each open takes 20 ms
//   distant    each call that would go to a file server takes 4.5 ms
//   trace      each opened path is appended to $FAULT_TRACE
#undef _FORTIFY_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>

namespace {

const char* setting(const char* name) {
    const char* value = std::getenv(name);
    return value != nullptr ? value : "";
}

bool active(const char* fault) {
    return std::strstr(setting("FAULTS"), fault) != nullptr;
}

bool inside(const char* path) {
    const char* folder = setting("FAULT_DIR");
    return *folder != '\0' && std::strncmp(path, folder, std::strlen(folder)) == 0;
}

bool inside(int fd) {
    std::array<char, 32> link{};
    std::array<char, 4096> path{};
    std::snprintf(link.data(), link.size(), "/proc/self/fd/%d", fd);
    return readlink(link.data(), path.data(), path.size() - 1) > 0 && inside(path.data());
}

int failure(int error) {
    errno = error;
    return -1;
}

template <class Where>
bool goes_stale(Where where) {
    static auto seed = static_cast<unsigned>(std::strtoul(setting("FAULT_SEED"), nullptr, 10));
    return active("stale") && inside(where) && rand_r(&seed) % 3 == 0;
}

template <class Where>
void ask_the_server(Where where) {
    if (active("distant") && inside(where)) usleep(4500);
}

bool is_late(const char* path) {
    struct stat status{};
    timespec now{};
    clock_gettime(CLOCK_REALTIME, &now);
    return std::strstr(path, "/entries/") != nullptr &&
           syscall(SYS_newfstatat, AT_FDCWD, path, &status, 0) == 0 &&
           (now.tv_sec - status.st_mtim.tv_sec) * 1'000'000'000 + now.tv_nsec -
                   status.st_mtim.tv_nsec <
               1'000'000'000;
}

int open_path(const char* path, int flags, mode_t mode) {
    if (active("nfs") && std::strcmp(path, "/proc/sys/kernel/random/boot_id") == 0)
        path = setting("FAULT_BOOT_ID");
    if (inside(path)) {
        if (goes_stale(path)) return failure(ESTALE);
        if (active("late") && is_late(path)) return failure(ENOENT);
        if (active("slow")) usleep(20'000);
        ask_the_server(path);
        if (active("trace")) {
            const auto trace = static_cast<int>(syscall(
                SYS_openat, AT_FDCWD, setting("FAULT_TRACE"), O_WRONLY | O_APPEND | O_CREAT, 0644));
            dprintf(trace, "%c %s\n", (flags & O_ACCMODE) == O_RDONLY ? 'r' : 'w', path);
            syscall(SYS_close, trace);
        }
    }
    return static_cast<int>(syscall(SYS_openat, AT_FDCWD, path, flags, mode));
}

template <class Function>
Function* next(Function* /*same type*/, const char* name) {
    return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

int open(const char* path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    const auto mode = va_arg(rest, mode_t);
    va_end(rest);
    return open_path(path, flags, mode);
}
int open64(const char* path, int flags, ...) __attribute__((alias("open")));

ssize_t write(int fd, const void* bytes, size_t size) {
    if (active("full") && inside(fd)) return failure(ENOSPC);
    if (goes_stale(fd)) return failure(ESTALE);
    return syscall(SYS_write, fd, bytes, size);
}

ssize_t pread(int fd, void* bytes, size_t size, off_t offset) {
    ask_the_server(fd);
    return goes_stale(fd) ? failure(ESTALE) : syscall(SYS_pread64, fd, bytes, size, offset);
}

int close(int fd) {
    if (active("distant") && (fcntl(fd, F_GETFL) & O_ACCMODE) != O_RDONLY) ask_the_server(fd);
    const bool refused = active("quota") && inside(fd) &&
                         (fcntl(fd, F_GETFL) & O_ACCMODE) != O_RDONLY && ftruncate(fd, 0) == 0;
    const auto result = static_cast<int>(syscall(SYS_close, fd));
    return refused ? failure(EDQUOT) : result;
}

int stat(const char* path, struct stat* status) noexcept {
    ask_the_server(path);
    return goes_stale(path) ? failure(ESTALE) : next(stat, "stat")(path, status);
}

int unlink(const char* path) noexcept {
    ask_the_server(path);
    return next(unlink, "unlink")(path);
}

int rename(const char* from, const char* to) noexcept {
    ask_the_server(to);
    return goes_stale(to) ? failure(EBUSY) : next(rename, "rename")(from, to);
}

int flock(int fd, int operation) noexcept {
    ask_the_server(fd);
    return active("nolock") && inside(fd) ? failure(ENOLCK) : next(flock, "flock")(fd, operation);
}

int statfs(const char* path, struct statfs* status) noexcept {
    const int result = next(statfs, "statfs")(path, status);
    if (active("nfs")) status->f_type = NFS_SUPER_MAGIC;
    return result;
}

int uname(utsname* names) noexcept {
    const int result = next(uname, "uname")(names);
    if (active("nfs"))
        std::snprintf(names->nodename, sizeof names->nodename, "%s", setting("FAULT_HOST"));
    return result;
}

}  // extern "C"
#pragma GCC visibility pop
