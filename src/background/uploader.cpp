#include "background/uploader.hpp"

#include <fmt/format.h>

#include <random>
#include <thread>

#include "background/uploads.hpp"
#include "os/installation.hpp"
#include "os/threads.hpp"
#include "store/lease.hpp"
#include "util/archive.hpp"
#include "util/text.hpp"

namespace clcache::worker {
namespace {

using remote::TimeBudget;

constexpr Micros call_timeout = 2s;
constexpr Micros prompt_upload = 150ms;
constexpr Micros linger = 1s;  // the next build is likely to follow, and can use the connection
constexpr Micros worker_grace = 60s;  // at its priority, a busy machine may not let it run
constexpr Micros longest_retry_pause = 320s;
constexpr Micros noting_interval = 500ms;  // a lease that is handed over needs renewing
constexpr size_t max_leases = 32;

class Uploader {
public:
    Uploader(const Cache& cache, const TimeBudget& budget, bool background)
        : cache_(cache),
          folder_(*cache.store.writable()),
          remote_(cache.settings, cache.store, budget),
          background_(background) {}

    std::string lease_name() const { return uploads::uploader_lease(folder_, remote_.id()); }
    /// Between passes, which take longer the more there is to look at.
    Micros pause() const { return 20ms + owed_.size() * 200us; }
    /// Why an entry will never be sent or listed, if there is one.
    const std::string& left_out() const { return left_out_; }

    bool has_new_requests() const {
        const auto requests = uploads::list(folder_, remote_.id());
        return std::any_of(requests.begin(), requests.end(), [&](const auto& item) {
            const auto owed = owed_.find(item.first);
            return owed == owed_.end() || owed->second.requests.size() != item.second.size();
        });
    }

    /// Goes through the requests once. Returns whether there is reason to go on. Throws Failure.
    bool pass() {
        bool active = note_requests();
        std::optional<remote::Failure> failure;
        int failures_in_a_row = 0;
        for (const Key& key : keys_in_turn()) {
            if (noted_.elapsed() > noting_interval) note_requests();
            try {
                active |= settle(key);
                failures_in_a_row = 0;
            } catch (const remote::Failure& problem) {  // it may be this entry's alone
                failure = problem;
                if (++failures_in_a_row == 2) break;
            }
        }
        announce();  // first, so that if we are killed the next uploader does it
        for (const fs::path& path : std::exchange(settled_, {})) os::remove(path);
        if (failure) throw remote::Failure(*failure);
        if (active || Lease::holder(folder_, jobs::worker_lease(folder_)) == Lease::Holder::alive)
            worker_seen_ = {};
        return active || (!owed_.empty() && worker_seen_.elapsed() < worker_grace);
    }

private:
    struct Owed {
        std::set<fs::path> requests;
        int builder = 0;
        bool replace = false;
        std::unique_ptr<remote::Lease> lease;
        Stopwatch asked;  ///< since it was last asked whether anyone waits
        bool hurried = false;
        std::optional<std::string> sent;  ///< the version of the entry
    };

    /// Returns whether any is new. What is owed for the key `in_hand` stays as it is.
    bool note_requests(const std::optional<Key>& in_hand = {}) {
        noted_ = {};
        const auto requests = uploads::list(folder_, remote_.id());
        std::erase_if(owed_, [&](const auto& item) {
            return item.first != in_hand && !requests.contains(item.first);
        });
        auto leases = static_cast<size_t>(std::count_if(
            owed_.begin(), owed_.end(), [](const auto& item) { return bool(item.second.lease); }));
        bool any = false;
        for (const auto& [key, paths] : requests) {
            if (key == in_hand) continue;
            for (const fs::path& path : paths) {
                if (settled_.contains(path)) continue;
                Owed& owed = owed_[key];
                if (!owed.requests.insert(path).second) continue;
                any = true;
                const Upload upload = uploads::get(folder_, path);
                owed.builder = std::max(owed.builder, upload.builder);
                owed.replace |= upload.replace;
                if (!upload.lease.empty() && leases++ < max_leases)
                    owed.lease =
                        std::make_unique<remote::Lease>(remote_.client(), key, upload.lease);
            }
        }
        return any;
    }

    /// Machines wait behind leases, so those come first. Otherwise the order is random, so that
    /// entries that always fail cannot hold up the rest.
    std::vector<Key> keys_in_turn() {
        std::vector<Key> keys;
        keys.reserve(owed_.size());
        for (const auto& item : owed_) keys.push_back(item.first);
        std::shuffle(keys.begin(), keys.end(), random_);
        std::partition(keys.begin(), keys.end(),
                       [&](const Key& key) { return bool(owed_.at(key).lease); });
        return keys;
    }

    /// Differs once a job has replaced the entry, but not after a hit.
    std::string version_of(const Key& key) const {
        const std::optional<os::FileInfo> status = os::status(folder_.path(key, Item::entry));
        return status ? encode(status->id.inode, status->size) : "";
    }

    /// Returns whether that was all that was owed for the key.
    bool settle(const Key& key) {
        const auto found = owed_.find(key);
        if (found == owed_.end()) return false;
        Owed& owed = found->second;
        const bool job_queued =
            os::status(folder_.jobs() / hex(key)).has_value();  // before the entry is read
        if (owed.sent != version_of(key)) {
            const std::unique_ptr<Lease> build_lock = take_turn(key);
            if (!build_lock) return false;
            send(key, owed);
        }
        if (job_queued) {
            if (owed.lease) hurry_if_wanted(key, owed);
            return false;
        }
        settled_.merge(owed.requests);
        owed_.erase(found);
        return true;
    }

    void announce() {
        try {
            remote_.announce(std::exchange(unannounced_, {}));
        } catch (const remote::Failure& failure) {
            if (failure.status == remote::ReplyCode::failed) throw;  // another try may go better
            leave_out(fmt::format("`clcache pull` will miss some uploads: {}", failure.what()));
        }
    }

    void leave_out(std::string why) {
        left_out_ = std::move(why);
        cache_.log(left_out_);
    }

    /// Two at once might leave the plainer version on the remote.
    std::unique_ptr<Lease> take_turn(const Key& key) {
        const std::string name = hex(key) + ".upload";
        std::unique_ptr<Lease> build_lock = Lease::try_take(folder_, name);
        if (build_lock || background_) return build_lock;
        const Stopwatch waited;
        while (!build_lock) build_lock = Lease::take_or_wait(folder_, name);
        const uint64_t size =
            os::status(folder_.path(key, Item::entry)).value_or(os::FileInfo()).size;
        remote_.client().waited(waited.elapsed() - remote::time_to_deliver(size));
        return build_lock;
    }

    /// It may take longer than a lease lasts, so another thread notes the requests meanwhile.
    bool upload(Entry entry, remote::Remote::Sending how) {
        const std::jthread noting =
            os::repeat(noting_interval,
                       [this, key = entry.key](const std::stop_token&) { note_requests(key); });
        return remote_.upload(std::move(entry), how);
    }

    void send(const Key& key, Owed& owed) {
        const std::string version = version_of(key);
        if (std::optional<Entry> entry = cache_.store.load(key)) {
            const bool provisional =
                entry->description.shapes.empty() && os::is_running(owed.builder);
            try {
                if (upload(std::move(*entry), {provisional, owed.replace}))
                    cache_.log(fmt::format("uploaded {:.12}", hex(key)));
                unannounced_.push_back(key);
            } catch (const remote::Failure& failure) {
                if (failure.status != remote::ReplyCode::too_large) throw;
                leave_out(fmt::format("{:.12} was not uploaded: {}", hex(key), failure.what()));
            }
            owed.replace = false;
            owed.lease.reset();
        }
        owed.sent = version;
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
    Stopwatch noted_;
    Stopwatch worker_seen_;
    std::vector<Key> unannounced_;
    std::set<fs::path> settled_;  ///< requests that were met in this pass
    std::string left_out_;
    std::minstd_rand random_{static_cast<std::minstd_rand::result_type>(steady_micros())};
};

/// Returns whether it ended without a failure.
bool serve_until_idle(const Cache& cache) {
    try {
        Uploader uploader(cache, TimeBudget::for_each_call(call_timeout), true);
        do {
            const std::unique_ptr<Lease> lease =
                Lease::try_take(*cache.store.writable(), uploader.lease_name());
            if (!lease) break;
            for (Stopwatch idle; idle.elapsed() < linger;
                 std::this_thread::sleep_for(uploader.pause())) {
                if (uploader.pass()) idle = {};
            }
            // Looking again after the lease is gone catches a request whose maker saw us alive.
        } while (uploader.has_new_requests());
        return true;
    } catch (const remote::Failure& failure) {
        cache.log(std::string("uploads are left for later: ") + failure.what());
        return false;
    }
}

}  // namespace

void send_uploads(const Cache& cache, std::optional<Micros> spare) {
    if (!cache.settings.uploads() || cache.store.writable() == nullptr) return;
    try {
        Uploader uploader(
            cache,
            spare ? TimeBudget(*spare, prompt_upload) : TimeBudget::for_each_call(call_timeout),
            false);
        uploader.pass();
        if (!uploader.left_out().empty()) warn(uploader.left_out());
    } catch (const remote::Failure& failure) {
        warn(fmt::format("uploads to {} are left for later: {}",
                         cache.settings.remote.address.shown(), failure.what()));
    } catch (const BadSetting&) {  // there is no secret, as each build has said
    }
}

void serve_uploads(const Cache& cache) {
    const Folder* folder = cache.store.writable();
    if (!cache.settings.uploads() || folder == nullptr || serve_until_idle(cache)) return;
    // One process waits to try again. It holds no uploader's lease, so a new build need not wait.
    const std::string remote = remote::Remote(cache.settings, cache.store, TimeBudget()).id();
    const std::unique_ptr<Lease> retrying =
        Lease::try_take(*folder, uploads::uploader_lease(*folder, remote) + ".retry");
    for (Micros pause = 5s; retrying && pause <= longest_retry_pause; pause *= 4) {
        for (const Stopwatch paused; paused.elapsed() < pause; std::this_thread::sleep_for(1s)) {
            if (uploads::list(*folder, remote).empty()) return;
        }
        if (serve_until_idle(cache)) return;
    }
}

}  // namespace clcache::worker
