#include "store/lease.hpp"

#include <format>

#include "os/process.hpp"
#include "os/threads.hpp"
#include "util/archive.hpp"

namespace clcache {
namespace {

constexpr auto beat_interval = 500ms;
constexpr auto frozen_after = 6s;
constexpr auto unsigned_for = 500ms;     // a holder writes its lease as soon as it has made it
constexpr auto abandoned_after = 10min;  // by the file's time, for those who do not wait

fs::path with_suffix(fs::path path, const char* suffix) {
    return path += suffix;
}

/// A lease file holds "KERNEL-OR-DASH TOKEN 0". Under the same kernel, its lock shows a death.
std::optional<LeaseSnapshot> look(const Folder& folder, const fs::path& path) {
    const std::optional<os::File> file = os::File::open(path);  // anew: NFS revalidates on open
    if (!file) return std::nullopt;
    std::string buffer(128, '\0');
    const std::string_view text = file->read(0, buffer);
    const os::FileInfo info = file->status();
    LeaseSnapshot seen{encode(info.id), encode(text, info.modified.time_since_epoch().count()),
                       frozen_after};
    if (std::ranges::count(text, ' ') != 2 && !folder.is_on_network())
        seen.dead_after = unsigned_for;
    // An empty lease is left unprobed: the probe could take the lock from its maker.
    const std::string kernel = os::kernel_instance();
    if (!kernel.empty() && text.starts_with(kernel) &&
        file->lock(os::LockMode::shared) == os::Lock::taken)
        seen.dead_after = 0s;
    return seen;
}

}  // namespace

std::unique_ptr<Lease> Lease::take(const Folder& folder, const fs::path& path,
                                   const std::optional<LeaseSnapshot>& dead) {
    // Of all who found the same holder dead, the one who creates the claim succeeds it.
    const fs::path first_name = with_suffix(path, dead ? ".claim" : "");
    std::optional<os::File> file = folder.create(first_name);
    if (!file) return nullptr;
    auto lease = std::make_unique<Lease>(first_name, std::move(*file));
    if (dead) {
        const std::optional<LeaseSnapshot> now = look(folder, path);
        if (!now || now->holder != dead->holder || now->heartbeat != dead->heartbeat)
            return nullptr;
        os::rename(first_name, path);
        lease->path_ = path;
    }
    // This goes by the file's name: at any moment, the application may close our handle and get
    // its number for a file of its own.
    lease->heartbeat_ = os::repeat(beat_interval, [own = lease.get()](const std::stop_token&) {
        if (own->is_ours()) os::touch(own->path_);
    });
    return lease;
}

Lease::Lease(fs::path path, os::File file) : path_(std::move(path)) {
    try {
        const bool locked = file.lock(os::LockMode::exclusive) == os::Lock::taken;
        file.write(std::format("{} {} 0", locked ? os::kernel_instance() : "-", os::unique_name()));
        file.flush();
        lock_ = os::HeldHandle(std::move(file));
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
    os::remove(with_suffix(path_, ".wanted"));
    os::remove(path_);
}

bool Lease::is_ours() const {
    const std::optional<os::FileInfo> current = os::status(path_);
    return current && current->id == lock_.id();
}

bool Lease::is_wanted() const {
    // Removing asks the server, where looking might get an answer from the client's cache.
    return os::remove(with_suffix(path_, ".wanted"));
}

Lease::Holder Lease::holder(const Folder& folder, const std::string& name) {
    const std::optional<LeaseSnapshot> seen = look(folder, folder.locks() / name);
    // The holder removes the file before it unlocks, so a clean end is not taken for a death.
    const std::optional<os::FileInfo> file =
        seen ? os::status(folder.locks() / name) : std::nullopt;
    if (!file) return Holder::none;
    const bool old = file->age() > (folder.is_on_network() ? abandoned_after : frozen_after);
    return seen->dead_after == 0s || old ? Holder::dead : Holder::alive;
}

std::unique_ptr<Lease> Lease::try_take(const Folder& folder, const std::string& name) {
    const fs::path path = folder.locks() / name;
    if (auto lease = take(folder, path)) return lease;
    const std::optional<LeaseSnapshot> seen = look(folder, path);
    if (!seen || holder(folder, name) != Holder::dead) return take(folder, path);
    if (holder(folder, name + ".claim") == Holder::dead) os::remove(with_suffix(path, ".claim"));
    return take(folder, path, seen);
}

std::unique_ptr<Lease> Lease::take_or_wait(const Folder& folder, const std::string& name) {
    const fs::path path = folder.locks() / name;
    std::unique_ptr<Lease> lease = take(folder, path);
    if (lease) return lease;
    folder.create(with_suffix(path, ".wanted"));
    const auto take_over = [&](const LeaseSnapshot& dead, Micros failing_for) {
        lease = take(folder, path, dead);
        // The waiter who made the claim may have died too.
        if (!lease && failing_for > unsigned_for) os::remove(with_suffix(path, ".claim"));
        return lease != nullptr;
    };
    wait_for_lease([&] { return look(folder, path); }, take_over,
                   folder.is_on_network() ? 250ms : 40ms);
    return lease;
}

}  // namespace clcache
