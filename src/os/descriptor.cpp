#include "os/descriptor.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace clcache::os {
namespace {

FileId id_of(int fd) {
    struct stat info {};
    return fstat(fd, &info) == 0 ? FileId{info.st_dev, info.st_ino} : FileId();
}

}  // namespace

HeldDescriptor::HeldDescriptor(int fd) : fd_(fd), id_(id_of(fd)) {}

HeldDescriptor::HeldDescriptor(File file) : HeldDescriptor(above_the_streams(file.release())) {}

HeldDescriptor& HeldDescriptor::operator=(HeldDescriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    std::swap(id_, other.id_);
    return *this;
}

int HeldDescriptor::get() const {
    return fd_ >= 0 && id_of(fd_) == id_ ? fd_ : -1;
}

void HeldDescriptor::close() {
    if (const int fd = get(); fd >= 0) ::close(fd);
    fd_ = -1;
}

int above_the_streams(int fd) {
    if (fd > STDERR_FILENO) return fd;
    const int moved = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    ::close(fd);
    return moved;
}

}  // namespace clcache::os
