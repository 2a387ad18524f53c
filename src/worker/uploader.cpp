#include "worker/uploader.hpp"

#include <fmt/format.h>

#include "os/installation.hpp"
#include "store/lease.hpp"
#include "store/uploads.hpp"
#include "util/archive.hpp"

namespace clcache::worker {
namespace {

constexpr Micros call_timeout = 2s;
constexpr Micros linger = 1s;  // the next build is likely to follow, and can use the connection
constexpr size_t max_leases = 32;

class Uploader {
public:
    Uploader(const Cache& cache, bool background)
        : cache_(cache),
          folder_(*cache.store.writable()),
          remote_(cache.settings, cache.store, call_timeout),
          background_(background) {}

    std::string lease_name() const { return uploads::uploader_lease(folder_, remote_.id()); }
    /// Between passes, which take longer the more there is to look at.
    Micros pause() const { return 20ms + owed_.size() * 200us; }
    const std::string& left_out() const { return left_out_; }

    /// Goes through the requests once. Returns whether there is reason to go on.
    bool pass() {
        const auto requests = uploads::list(folder_, remote_.id());
        std::erase_if(owed_, [&](const auto& item) { return !requests.contains(item.first); });
        bool active = false;
        for (const auto& [key, paths] : requests) {
            for (const fs::path& path : paths) active |= take_note(key, path);
        }
        // Machines are waiting behind leases, so those come first.
        for (const bool leased : {true, false}) {
            for (const auto& [key, paths] : requests) {
                const auto owed = owed_.find(key);
                if (owed == owed_.end() || bool(owed->second.lease) != leased ||
                    !advance(key, owed->second))
                    continue;
                for (const fs::path& path : paths) os::remove(path);
                owed_.erase(owed);
                active = true;
            }
        }
        return active || (!owed_.empty() && Lease::holder(folder_, jobs::worker_lease(folder_)) ==
                                                Lease::Holder::alive);
    }

private:
    struct Owed {
        std::set<fs::path> noted;
        int builder = 0;
        bool replace = false;
        std::unique_ptr<remote::Lease> lease;
        Stopwatch asked;  ///< since it was last asked whether anyone waits
        bool hurried = false;
        std::optional<std::string> sent;  ///< the version of the entry
    };

    /// Returns whether the request is new.
    bool take_note(const Key& key, const fs::path& path) {
        Owed& owed = owed_[key];
        if (!owed.noted.insert(path).second) return false;
        const Upload upload = uploads::get(folder_, path);
        owed.builder = std::max(owed.builder, upload.builder);
        owed.replace |= upload.replace;
        if (upload.lease.empty()) return true;
        owed.lease = std::make_unique<remote::Lease>(remote_.line(), key, upload.lease);
        const auto held = std::count_if(owed_.begin(), owed_.end(),
                                        [](const auto& item) { return bool(item.second.lease); });
        if (static_cast<size_t>(held) > max_leases) owed.lease.reset();
        return true;
    }

    /// Differs once a job has replaced the entry, but not after a hit.
    std::string version_of(const Key& key) const {
        const std::optional<os::Status> status = os::status(folder_.path(key, Item::entry));
        return status ? encode(status->id.inode, status->size) : "";
    }

    /// Returns whether nothing more is owed for the key.
    bool advance(const Key& key, Owed& owed) {
        const bool job_queued =
            os::status(folder_.jobs() / hex(key)).has_value();  // before the entry is read
        if (owed.sent != version_of(key)) {
            const std::string name = hex(key) + ".upload";
            std::unique_ptr<Lease> turn = Lease::try_take(folder_, name);
            if (!turn && background_) return false;
            while (!turn) turn = Lease::take_or_wait(folder_, name);
            owed.sent = version_of(key);
            if (std::optional<Entry> entry = cache_.store.load(key)) {
                const bool provisional =
                    entry->description.shapes.empty() && os::is_running(owed.builder);
                send(std::move(*entry), {provisional, std::exchange(owed.replace, false)});
                owed.lease.reset();
            }
        }
        if (job_queued && owed.lease) hurry_if_wanted(key, owed);
        return !job_queued;
    }

    void send(Entry entry, remote::Remote::Sending how) {
        const Key key = entry.key;
        try {
            if (remote_.upload(std::move(entry), how))
                cache_.log(fmt::format("uploaded {:.12}", hex(key)));
            remote_.announce({key});
        } catch (const remote::Failure& failure) {
            if (failure.status != remote::Status::too_large) throw;
            left_out_ = fmt::format("{:.12} was not uploaded: {}", hex(key), failure.what());
            cache_.log(left_out_);
        }
    }

    /// The worker would leave the export until the application has ended.
    void hurry_if_wanted(const Key& key, Owed& owed) const {
        if (owed.hurried || owed.asked.elapsed() < 500ms) return;
        owed.asked = {};
        owed.hurried = owed.lease->is_wanted();
        if (owed.hurried)
            os::spawn_detached({os::installed_program(), "warm", "--hurry", hex(key)},
                               cache_.settings.to_environment());
    }

    const Cache& cache_;
    const Folder& folder_;
    remote::Remote remote_;
    bool background_;
    std::map<Key, Owed> owed_;
    std::string left_out_;
};

}  // namespace

void send_uploads(const Cache& cache) {
    if (!cache.settings.uploads() || cache.store.writable() == nullptr) return;
    Uploader uploader(cache, false);
    try {
        uploader.pass();
    } catch (const remote::Failure& failure) {
        throw std::runtime_error(fmt::format("uploads to {} are left for later: {}",
                                             cache.settings.remote.address.shown(),
                                             failure.what()));
    }
    if (!uploader.left_out().empty()) throw std::runtime_error(uploader.left_out());
}

void serve_uploads(const Cache& cache) {
    if (!cache.settings.uploads() || cache.store.writable() == nullptr) return;
    try {
        Uploader uploader(cache, true);
        do {
            const std::unique_ptr<Lease> lease =
                Lease::try_take(*cache.store.writable(), uploader.lease_name());
            if (!lease) return;
            for (Stopwatch idle; idle.elapsed() < linger;
                 std::this_thread::sleep_for(uploader.pause())) {
                if (uploader.pass()) idle = {};
            }
            // Looking again after the lease is gone catches a request whose maker saw us alive.
        } while (uploader.pass());
    } catch (const remote::Failure& failure) {
        cache.log(std::string("uploads are left for later: ") + failure.what());
    }
}

}  // namespace clcache::worker
