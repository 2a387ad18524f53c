#pragma once

#include "store/folder.hpp"

namespace clcache {

/// Stands around handing a binary to the driver, which may refuse it or take the process down.
/// Each attempt adds a byte to a file that only success removes; after two, the entry is set aside.
class LoadGuard {
public:
    /// Never waits, and guards nothing where it cannot write or another process is guarding.
    LoadGuard(const Folder& folder, const Key& key) noexcept;

    /// Two attempts in a row have failed.
    bool is_condemned() const { return condemned_; }
    void clear() const;

private:
    fs::path path_;
    std::optional<os::File> file_;
    bool condemned_ = false;
};

}  // namespace clcache
