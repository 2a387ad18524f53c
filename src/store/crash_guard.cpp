#include "store/crash_guard.hpp"

namespace clcache {

Uncacheable set_aside(const Key& key) {
    return {Reason::set_aside, "the driver has crashed or failed on entry " + hex(key) +
                                   ", or loads it more slowly than its source"};
}

CrashGuard::CrashGuard(const Store& store, const Key& key, Work work) {
    const Folder* folder = store.writable();
    if (folder == nullptr) return;
    path_ = folder->loading() / (hex(key) + (work == Work::store ? ".store" : ""));
    if (count_attempt(*folder)) return;
    store.mark(key, Item::set_aside);
    os::remove(folder->path(key, Item::entry));
    os::remove(path_);
    throw set_aside(key);
}

bool CrashGuard::count_attempt(const Folder& folder) noexcept {
    try {
        os::File file = folder.append_to(path_);
        const os::Lock lock = file.lock(os::LockMode::exclusive);
        const os::FileInfo status = file.status();
        // Without locks, only its age tells an attempt that failed from one in progress.
        const bool in_progress =
            lock == os::Lock::busy || file.is_gone_from(path_) ||
            (lock == os::Lock::unsupported && status.size > 0 && status.age() < 10s);
        if (in_progress) return true;
        std::string buffer(3, '\0');
        const std::string_view attempts = status.size > 0 ? file.read(0, buffer) : "";
        if (attempts.find_first_not_of('?') != std::string_view::npos) {  // a success, or damage
            os::remove(path_);
            return true;
        }
        if (attempts.size() >= 2) return false;
        file.write("?");
        lock_.emplace(std::move(file));
    } catch (const std::exception&) {  // a cache that cannot be written still serves
    }
    return true;
}

void CrashGuard::note_success() const {
    if (lock_) lock_->append('!');
}

void CrashGuard::clear() const {
    if (lock_ && !os::remove(path_)) note_success();  // a virus scanner may hold the file
}

}  // namespace clcache
