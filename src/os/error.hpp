#pragma once

#include <cerrno>
#include <string>
#include <system_error>

namespace clcache::os {

[[noreturn]] inline void fail(const std::string& subject, int error = errno) {
    throw std::system_error(error, std::generic_category(), subject);
}

/// Repeats a system call that one of the host application's signals interrupted.
auto uninterrupted(auto call) {
    auto result = call();
    while (result < 0 && errno == EINTR) result = call();
    return result;
}

}  // namespace clcache::os
