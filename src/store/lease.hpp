// A lease lets one process do a piece of work while the others wait for its result.
//
// It is a file, created exclusively, whose holder renews its time twice a second. A waiter
// that sees no change for six seconds of its own clock takes over, so neither process ids, equal
// clocks nor working locks are needed. Under the same kernel a file lock shows a death at once.
// A lease only saves work: results stay right if two processes ever hold the same one.
#pragma once

#include <memory>
#include <thread>

#include "os/descriptor.hpp"
#include "store/folder.hpp"

namespace clcache {

class Lease {
public:
    /// Empty if someone holds it who is, or may be, alive.
    static std::unique_ptr<Lease> try_take(const Folder& folder, std::string_view name);

    /// Takes the lease, or waits for its holder: empty if that one finished, not if passed over.
    static std::unique_ptr<Lease> take_or_wait(const Folder& folder, std::string_view name);

    enum class Holder { none, alive, dead };
    static Holder holder(const Folder& folder, std::string_view name);

    Lease(fs::path path, os::File file);
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    ~Lease();

    /// Whether anyone has been waiting.
    bool is_wanted() const;

private:
    friend class Contender;
    /// After a freeze, the file of our name may be a successor's.
    bool is_ours() const;
    void start_heartbeat();

    fs::path path_;
    os::HeldDescriptor lock_;
    std::jthread heartbeat_;
};

}  // namespace clcache
