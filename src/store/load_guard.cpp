#include "store/load_guard.hpp"

namespace clcache {

LoadGuard::LoadGuard(const Folder& folder, const Key& key) noexcept {
    try {
        path_ = folder.loading() / hex(key);
        os::File file = folder.append_to(path_);
        const os::Lock lock = file.lock(true);
        const os::Status status = file.status();
        // Without locks, only its age tells an attempt that failed from one in progress.
        const bool in_progress =
            lock == os::Lock::busy || status.unlinked ||
            (lock == os::Lock::unsupported && status.size > 0 && status.age() < 10s);
        if (in_progress) return;
        const std::string_view attempt = "?";
        std::string two(2, '\0');
        condemned_ = status.size > 0 && file.read(0, two) == "??";
        if (status.size > 0 && !condemned_ && two[0] != '?') {  // damaged: count afresh
            os::remove(path_);
            return;
        }
        file_ = std::move(file);
        file_->write(attempt);
    } catch (const std::exception&) {  // a cache that cannot be written still serves
    }
}

void LoadGuard::clear() const {
    if (file_) os::remove(path_);
}

}  // namespace clcache
