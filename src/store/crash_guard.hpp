#pragma once

#include "os/file.hpp"
#include "store/store.hpp"

namespace clcache {

/// Stands around driver calls that the application did not make, which may fail or take the process
/// down. Each attempt adds a byte to a file that only success removes. After two failures in a row
/// the key is set aside, and builds with that key go uncached.
class CrashGuard {
public:
    enum class Work { load, store };

    /// Never waits, and guards nothing where it cannot write or another process is guarding.
    /// Throws Uncacheable if it has just set the key aside.
    CrashGuard(const Store& store, const Key& key, Work work);

    /// Forgets this attempt and those before it.
    void clear() const;
    /// Has the same effect on later attempts, without waiting for a file server.
    void note_success() const;

private:
    /// Returns false if two attempts in a row have failed.
    bool count_attempt(const Folder& folder) noexcept;

    fs::path path_;
    std::optional<os::HeldHandle> lock_;
};

/// Why a build with a key that was set aside goes uncached.
Uncacheable set_aside(const Key& key);

}  // namespace clcache
