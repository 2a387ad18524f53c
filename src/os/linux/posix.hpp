// What the files of this folder share on Linux. No header includes it.
#pragma once

#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <csignal>
#include <string>
#include <system_error>
#include <vector>

#include "util/lifetime.hpp"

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

/// Empty on failure. Under /proc, std::filesystem takes three slow calls for this.
inline std::string link_target(const char* path) {
    std::array<char, PATH_MAX> target;
    const ssize_t size = readlink(path, target.data(), target.size());
    return {target.data(), static_cast<size_t>(std::max<ssize_t>(size, 0))};
}

/// Moves a descriptor off the standard streams, which an application may close and still print to.
int above_the_streams(int fd);

/// The null-terminated array that exec takes. It points into `strings`.
inline std::vector<char*> c_strings(const std::vector<std::string>& strings) {
    std::vector<char*> pointers(strings.size() + 1);
    for (size_t i = 0; i < strings.size(); ++i) pointers[i] = const_cast<char*>(strings[i].c_str());
    return pointers;
}

/// Blocks all signals for this thread while it lives. Threads that start meanwhile inherit that.
class SignalsBlocked : NonCopyable {
public:
    SignalsBlocked() {
        sigset_t all;
        sigfillset(&all);
        pthread_sigmask(SIG_SETMASK, &all, &before_);
    }
    ~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

private:
    sigset_t before_{};
};

}  // namespace clcache::os
