#include "store/lease.hpp"

#include <fmt/format.h>

#include "os/process.hpp"
#include "os/threads.hpp"
#include "util/text.hpp"

namespace clcache {
namespace {

constexpr auto beat_interval = 500ms;
constexpr auto frozen_after = 6s;
constexpr auto stillborn_after = 500ms;  // a holder signs its lease as soon as it has made it
constexpr auto abandoned_after = 10min;  // by file time, for those who will not wait and watch

fs::path wanted_path(const fs::path& lease) {
    return lease.native() + ".wanted";
}

/// What a lease file shows at one moment: "KERNEL-OR-DASH TOKEN 0", and its time.
struct LeaseSnapshot {
    std::string text;
    os::FileInfo status;
    bool local = false;
    bool unlocked = false;

    bool is_dead() const { return local && unlocked; }
    bool is_signed() const { return std::count(text.begin(), text.end(), ' ') == 2; }
    bool shows(const LeaseSnapshot& other) const {
        return status.id == other.status.id && status.modified == other.status.modified &&
               text == other.text;
    }
};

std::optional<LeaseSnapshot> look(const fs::path& path) {
    const std::optional<os::File> file = os::File::open(path);  // anew: NFS revalidates on open
    if (!file) return std::nullopt;
    std::string buffer(128, '\0');
    LeaseSnapshot seen{std::string(file->read(0, buffer)), file->status()};
    const std::string kernel = os::kernel_instance();
    seen.local = !kernel.empty() && seen.text.starts_with(kernel);
    // An unsigned lease is left unprobed: the probe could take the lock from its maker.
    seen.unlocked = seen.local && file->lock(false) == os::Lock::taken;
    return seen;
}

}  // namespace

class Contender {
public:
    Contender(const Folder& folder, std::string_view name)
        : folder_(folder), path_(folder.locks() / name) {}

    const fs::path& path() const { return path_; }

    std::unique_ptr<Lease> take() const {
        std::optional<os::File> file = folder_.create(path_);
        if (!file) return nullptr;
        auto lease = std::make_unique<Lease>(path_, std::move(*file));
        lease->start_heartbeat();
        return lease;
    }

    /// Of all who found the same holder dead, the one who creates the claim succeeds it.
    std::unique_ptr<Lease> take_from(const LeaseSnapshot& dead) const {
        const fs::path claim = path_.native() + ".claim";
        std::optional<os::File> file = folder_.create(claim);
        if (!file) return nullptr;
        auto lease = std::make_unique<Lease>(claim, std::move(*file));
        const std::optional<LeaseSnapshot> now = look(path_);
        if (!now || !now->shows(dead)) return nullptr;
        fs::rename(claim, path_);
        lease->path_ = path_;
        lease->start_heartbeat();
        return lease;
    }

    /// For when the claimant has died too.
    void clear_claim() const { os::remove(path_.native() + ".claim"); }

private:
    const Folder& folder_;
    fs::path path_;
};

Lease::Lease(fs::path path, os::File file) : path_(std::move(path)) {
    try {
        const bool locked = file.lock(true) == os::Lock::taken;
        file.write(fmt::format("{} {} 0", locked ? os::kernel_instance() : "-", os::unique_name()));
        file.flush();
        lock_ = os::HeldDescriptor(std::move(file));
    } catch (...) {
        os::remove(path_);
        throw;
    }
}

Lease::~Lease() {
    heartbeat_ = {};
    try {
        if (!is_ours()) return;
    } catch (const std::exception&) {  // then it is ours, or as good as gone
    }
    os::remove(wanted_path(path_));
    os::remove(path_);
}

bool Lease::is_ours() const {
    const std::optional<os::FileInfo> current = os::status(path_);
    return current && current->id == lock_.id();
}

/// This goes by the file's name: at any moment, the application may close our descriptor and get
/// its number for a file of its own.
void Lease::start_heartbeat() {
    heartbeat_ = os::repeat(beat_interval, [this](const std::stop_token&) {
        if (is_ours()) os::touch(path_);
    });
}

bool Lease::is_wanted() const {
    // Removing asks the server, where looking might get an answer from the client's cache.
    return os::remove(wanted_path(path_));
}

Lease::Holder Lease::holder(const Folder& folder, std::string_view name) {
    const std::optional<LeaseSnapshot> seen = look(folder.locks() / name);
    if (!seen) return Holder::none;
    const bool old = seen->status.age() > (folder.is_on_network() ? abandoned_after : frozen_after);
    // The holder removes the file before it unlocks, so a clean end is not taken for a death.
    if (seen->is_dead() && !os::status(folder.locks() / name)) return Holder::none;
    return seen->is_dead() || old ? Holder::dead : Holder::alive;
}

std::unique_ptr<Lease> Lease::try_take(const Folder& folder, std::string_view name) {
    const Contender contender(folder, name);
    if (auto lease = contender.take()) return lease;
    const std::optional<LeaseSnapshot> seen = look(contender.path());
    if (!seen || holder(folder, name) != Holder::dead) return contender.take();
    if (holder(folder, std::string(name) + ".claim") == Holder::dead) contender.clear_claim();
    return contender.take_from(*seen);
}

std::unique_ptr<Lease> Lease::take_or_wait(const Folder& folder, std::string_view name) {
    const Contender contender(folder, name);
    if (auto lease = contender.take()) return lease;
    folder.create(wanted_path(contender.path()));

    std::optional<LeaseSnapshot> last;
    Stopwatch unchanged;
    Stopwatch claimed;
    for (Micros pause = 1ms;;
         pause = std::min<Micros>(pause * 3 / 2, folder.is_on_network() ? 250ms : 40ms)) {
        const std::optional<LeaseSnapshot> seen = look(contender.path());
        if (!seen) return nullptr;
        if (!last || !seen->shows(*last)) unchanged = {};
        last = seen;

        const Micros budget =
            seen->is_signed() || folder.is_on_network() ? frozen_after : Micros(stillborn_after);
        if (!seen->is_dead() && unchanged.elapsed() < budget) {
            claimed = {};
        } else if (auto lease = contender.take_from(*seen)) {
            return lease;
        } else if (claimed.elapsed() > 3s) {
            throw std::runtime_error("the lease of a dead builder cannot be replaced");
        } else if (claimed.elapsed() > stillborn_after) {
            contender.clear_claim();
        }
        std::this_thread::sleep_for(pause);
    }
}

}  // namespace clcache
