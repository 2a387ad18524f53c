#pragma once

namespace clcache {

struct NonCopyable {
    NonCopyable() = default;
    NonCopyable(const NonCopyable&) = delete;
    NonCopyable& operator=(const NonCopyable&) = delete;
};

/// The process's one T. It is never destroyed, because applications call OpenCL while they exit.
template <class T>
T& immortal() {
    static T* const object = new T;
    return *object;
}

}  // namespace clcache
