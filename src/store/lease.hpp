// A lease lets one process do a piece of work while the others wait for its result.
//
// It is a file, created exclusively, whose holder renews its time twice a second. A waiter
// that sees no change for six seconds of its own clock takes over, so neither process ids, equal
// clocks nor working locks are needed. Under the same kernel a file lock shows a death at once.
// A lease only saves work: results stay right if two processes ever hold the same one.
#pragma once

#include <memory>
#include <thread>

#include "store/folder.hpp"
#include "util/lease_wait.hpp"

namespace clcache {

class Lease : NonCopyable {
public:
    /// Empty if someone holds it who is, or may be, alive.
    static std::unique_ptr<Lease> try_take(const Folder& folder, const std::string& name);

    /// Takes the lease, waiting for any holder. Empty if that holder finished its work.
    static std::unique_ptr<Lease> take_or_wait(const Folder& folder, const std::string& name);

    enum class Holder { none, alive, dead };
    static Holder holder(const Folder& folder, const std::string& name);

    Lease(fs::path path, os::File file);
    ~Lease();

    /// Whether anyone has been waiting.
    bool is_wanted() const;

private:
    /// Takes a free lease or, given its snapshot, that of a dead holder.
    static std::unique_ptr<Lease> take(const Folder& folder, const fs::path& path,
                                       const std::optional<LeaseSnapshot>& dead = {});
    /// After a freeze, the file of our name may be a successor's.
    bool is_ours() const;

    fs::path path_;
    os::HeldHandle lock_;
    std::jthread heartbeat_;
};

}  // namespace clcache
