#pragma once

#include "os/file.hpp"

namespace clcache::os {

/// A descriptor that stays open while the application or its driver runs. The application may close
/// it meanwhile and get its number for a file of its own, which must then be left alone.
class HeldDescriptor {
public:
    HeldDescriptor() = default;
    explicit HeldDescriptor(int fd);
    /// Keeps the file's lock, and nothing else can be done with it.
    explicit HeldDescriptor(File file);
    HeldDescriptor(HeldDescriptor&& other) noexcept
        : fd_(std::exchange(other.fd_, -1)), id_(other.id_) {}
    HeldDescriptor& operator=(HeldDescriptor&& other) noexcept;
    ~HeldDescriptor() { close(); }

    /// The descriptor, or -1 if it no longer leads to what it was opened for.
    int get() const;
    FileId id() const { return id_; }
    void close();

private:
    int fd_ = -1;
    FileId id_;
};

/// Moves a descriptor off the standard streams, which an application may close and still print to.
int above_the_streams(int fd);

}  // namespace clcache::os
