#include "background/uploader.hpp"

#include <format>
#include <random>

#include "background/jobs.hpp"
#include "background/policy.hpp"
#include "background/uploads.hpp"
#include "os/helper.hpp"
#include "os/threads.hpp"
#include "remote/remote.hpp"
#include "store/lease.hpp"
#include "util/archive.hpp"
#include "util/text.hpp"

namespace clcache::background {
namespace {

using remote::TimeBudget;

constexpr Micros call_timeout = 2s;
constexpr Micros prompt_upload = 200ms;
constexpr Micros idle_lifetime = 1s;  // the next build can then use the same connection
constexpr Micros worker_grace = 60s;  // at its priority, a busy machine may not let it run
constexpr Micros longest_retry_pause = 320s;
constexpr Micros reading_interval = 500ms;  // a lease that is handed over needs renewing
constexpr size_t max_leases = 32;

class Uploader {
public:
    Uploader(const Store& store, const TimeBudget& budget, std::optional<UploadOptions> waited_for)
        : store_(store),
          folder_(*store.writable()),
          remote_(store, budget),
          waited_for_(std::move(waited_for)) {}

    std::string lease_name() const { return uploads::uploader_lease(folder_, remote_.id()); }
    /// Between passes, which take longer the more there is to look at.
    Micros pause() const { return 20ms + pending_.size() * 200us; }
    /// Why an entry will never be sent or listed, if there is one.
    const std::string& given_up() const { return given_up_; }

    bool has_new_requests() const {
        return std::ranges::any_of(uploads::list(folder_, remote_.id()), [&](const auto& item) {
            const auto known = pending_.find(item.first);
            return known == pending_.end() || known->second.requests.size() != item.second.size();
        });
    }

    /// Goes through the requests once. Returns whether there is reason to go on. Throws Failure.
    bool pass() {
        bool active = read_requests();
        std::optional<remote::Failure> failure;
        int failures_in_a_row = 0;
        for (const Key& key : keys_in_order()) {
            if (requests_read_.elapsed() > reading_interval) read_requests();
            try {
                active |= advance(key);
                failures_in_a_row = 0;
            } catch (const remote::Failure& problem) {  // it may be this entry's alone
                failure = problem;
                if (++failures_in_a_row == 2) break;
            }
        }
        announce();  // first, so that if we are killed the next uploader does it
        for (const fs::path& path : std::exchange(finished_, {})) os::remove(path);
        if (failure) throw remote::Failure(*failure);
        if (active || Lease::holder(folder_, jobs::worker_lease(folder_)) == Lease::Holder::alive)
            worker_seen_ = {};
        return active || (!pending_.empty() && worker_seen_.elapsed() < worker_grace);
    }

private:
    struct PendingUpload {
        std::set<fs::path> requests;
        int builder = 0;
        bool replace = false;
        std::unique_ptr<remote::Lease> lease;
        bool job_started = false;
        std::optional<std::string> sent;  ///< the version of the entry
    };

    /// Returns whether any is new. What is owed for the key `current` stays as it is.
    bool read_requests(const std::optional<Key>& current = {}) {
        requests_read_ = {};
        const auto requests = uploads::list(folder_, remote_.id());
        std::erase_if(pending_, [&](const auto& item) {
            return item.first != current && !requests.contains(item.first);
        });
        auto leases = static_cast<size_t>(std::ranges::count_if(
            pending_, [](const auto& item) { return bool(item.second.lease); }));
        bool any = false;
        for (const auto& [key, paths] : requests) {
            if (key == current ||
                (waited_for_ && waited_for_->only && !waited_for_->only->contains(key)))
                continue;
            for (const fs::path& path : paths) {
                if (finished_.contains(path)) continue;
                PendingUpload& pending = pending_[key];
                if (!pending.requests.insert(path).second) continue;
                any = true;
                const Upload upload = uploads::get(folder_, path);
                pending.builder = std::max(pending.builder, upload.builder);
                pending.replace |= upload.replace;
                if (!upload.lease.empty() && leases++ < max_leases)
                    pending.lease =
                        std::make_unique<remote::Lease>(remote_.client(), key, upload.lease);
            }
        }
        return any;
    }

    /// Machines wait behind leases, so those come first. Otherwise the order is random, so that
    /// entries that always fail cannot hold up the rest.
    std::vector<Key> keys_in_order() {
        std::vector<Key> keys;
        keys.reserve(pending_.size());
        for (const auto& item : pending_) keys.push_back(item.first);
        std::ranges::shuffle(keys, random_);
        std::partition(keys.begin(), keys.end(),
                       [&](const Key& key) { return bool(pending_.at(key).lease); });
        return keys;
    }

    /// Differs once a job has replaced the entry, but not after a hit. Empty for sequences.
    std::string version_of(const Key& key) const {
        const std::optional<os::FileInfo> status = os::status(folder_.path(key, Item::entry));
        return status ? encode(status->id.number, status->size) : "";
    }

    /// Returns whether that was all that was owed for the key.
    bool advance(const Key& key) {
        const auto found = pending_.find(key);
        if (found == pending_.end()) return false;
        PendingUpload& pending = found->second;
        const bool job_queued = jobs::is_queued(folder_, key);  // before the entry is read
        if (pending.sent != version_of(key)) {
            const std::unique_ptr<Lease> lock = lock_key(key);
            if (!lock) return false;
            send(key, pending);
        }
        if (job_queued) {
            if (pending.lease) start_job_if_wanted(key, pending);
            return false;
        }
        finished_.merge(pending.requests);
        pending_.erase(found);
        return true;
    }

    void announce() {
        try {
            remote_.announce(std::exchange(unannounced_, {}));
        } catch (const remote::Failure& failure) {
            if (failure.status == remote::ReplyCode::failed) throw;  // another try may go better
            give_up(std::format("`clcache pull` will miss some uploads: {}", failure.what()));
        }
    }

    void give_up(std::string why) {
        given_up_ = std::move(why);
        store_.log(given_up_);
    }

    /// Two at once might leave the plainer version on the remote.
    std::unique_ptr<Lease> lock_key(const Key& key) {
        const std::string name = hex(key) + ".upload";
        std::unique_ptr<Lease> lock = Lease::try_take(folder_, name);
        if (lock || !waited_for_) return lock;
        const Stopwatch waited;
        while (!lock) lock = Lease::take_or_wait(folder_, name);
        const uint64_t size =
            os::status(folder_.path(key, Item::entry)).value_or(os::FileInfo()).size;
        remote_.client().waited(waited.elapsed() - remote::time_to_deliver(size));
        return lock;
    }

    /// It may take longer than a lease lasts, so another thread notes the requests meanwhile.
    bool upload(Entry entry, remote::Remote::Sending how) {
        const std::jthread reading =
            os::repeat(reading_interval,
                       [this, key = entry.key](const std::stop_token&) { read_requests(key); });
        return remote_.upload(std::move(entry), how);
    }

    void send(const Key& key, PendingUpload& pending) {
        const std::string version = version_of(key);
        if (std::optional<Entry> entry = store_.load(key)) {
            const bool provisional =
                entry->description.shapes.empty() && os::is_running(pending.builder);
            try {
                if (upload(std::move(*entry), {provisional, pending.replace}))
                    store_.log(std::format("uploaded {:.12}", hex(key)));
                unannounced_.push_back(key);
            } catch (const remote::Failure& failure) {
                if (failure.status != remote::ReplyCode::too_large) throw;
                give_up(std::format("{:.12} was not uploaded: {}", hex(key), failure.what()));
            }
            pending.replace = false;
            pending.lease.reset();
        } else {
            remote_.upload(Sequences::load(store_, key), key);
        }
        pending.sent = version;
    }

    /// The worker would leave the export until the application has ended.
    void start_job_if_wanted(const Key& key, PendingUpload& pending) const {
        if (pending.job_started) return;
        pending.job_started = pending.lease->is_wanted();
        if (pending.job_started)
            os::spawn(command_for("finisher", "0", hex(key)), store_.settings.to_environment());
    }

    const Store& store_;
    const Folder& folder_;
    remote::Remote remote_;
    std::optional<UploadOptions> waited_for_;  ///< empty in the background
    std::map<Key, PendingUpload> pending_;
    Stopwatch requests_read_;
    Stopwatch worker_seen_;
    std::vector<Key> unannounced_;
    std::set<fs::path> finished_;  ///< requests that were met in this pass
    std::string given_up_;
    std::minstd_rand random_{static_cast<std::minstd_rand::result_type>(steady_micros())};
};

/// Returns whether it ended without a failure.
bool serve_until_idle(const Store& store) {
    try {
        Uploader uploader(store, TimeBudget::for_each_call(call_timeout), std::nullopt);
        do {
            const std::unique_ptr<Lease> lease =
                Lease::try_take(*store.writable(), uploader.lease_name());
            if (!lease) break;
            for (Stopwatch idle; idle.elapsed() < idle_lifetime; sleep_for(uploader.pause())) {
                if (uploader.pass()) idle = {};
            }
            // Looking again after the lease is gone catches a request whose maker saw us alive.
        } while (uploader.has_new_requests());
        return true;
    } catch (const remote::Failure& failure) {
        store.log(std::string("uploads are left for later: ") + failure.what());
        return false;
    }
}

}  // namespace

void send_uploads(const Store& store, const UploadOptions& options) {
    if (!store.settings.uploads() || store.writable() == nullptr) return;
    try {
        Uploader uploader(store,
                          options.spare ? TimeBudget(*options.spare, prompt_upload)
                                        : TimeBudget::for_each_call(call_timeout),
                          options);
        uploader.pass();
        if (!uploader.given_up().empty()) warn(uploader.given_up());
    } catch (const remote::Failure& failure) {
        warn(std::format("uploads to {} are left for later: {}",
                         store.settings.remote.address.shown(), failure.what()));
    } catch (const BadInput&) {  // there is no secret, as each build has said
    }
}

void serve_as_uploader(const Store& store) {
    const Folder* folder = store.writable();
    if (!store.settings.uploads() || folder == nullptr || serve_until_idle(store)) return;
    // One process waits to try again. It holds no uploader's lease, so a new build need not wait.
    const std::string remote = remote::Remote(store, TimeBudget()).id();
    const std::unique_ptr<Lease> retrying =
        Lease::try_take(*folder, uploads::uploader_lease(*folder, remote) + ".retry");
    for (Micros pause = 5s; retrying && pause <= longest_retry_pause; pause *= 4) {
        for (const Stopwatch paused; paused.elapsed() < pause; sleep_for(1s)) {
            if (uploads::list(*folder, remote).empty()) return;
        }
        if (serve_until_idle(store)) return;
    }
}

}  // namespace clcache::background
