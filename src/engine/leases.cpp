#include "engine/leases.hpp"

namespace clcache::engine {

void BuildLeases::take_or_wait(const Key& key, const std::function<bool()>& arrived) {
    const Folder& folder = *cache_.store.writable();
    const auto is_there = [&] {
        if (folder.is_on_network()) os::refresh(folder.path(key, Item::entry).parent_path());
        return arrived();
    };
    try {
        // A builder may end without an entry because it did not yet know of us. If the next one
        // does too, the build is failing, and all may as well get their errors at once.
        for (int round = 0; round < 2; ++round) {
            std::unique_ptr<Lease> lease = Lease::take_or_wait(folder, hex(key));
            if (is_there()) return;
            if (lease) {
                local_[key] = std::move(lease);
                return;
            }
            // Another host's file can become visible after its lease has gone. An SMB client
            // remembers for five seconds that a name was absent.
            constexpr Micros delay = os::is_windows ? 6s : 2s;
            for (const Stopwatch waited; folder.is_on_network() && waited.elapsed() < delay;) {
                sleep_for(100ms);
                if (is_there()) return;
            }
        }
    } catch (const std::exception&) {  // without a lease we may merely build it twice
    }
}

remote::Fetched* BuildLeases::fetch_or_take(const Key& key, const Checksum& device) {
    remote::Remote* remote = cache_.remote.get();
    const Folder* folder = cache_.store.writable();
    // If a job is queued, this machine holds the lease, and waiting would cost more than building.
    if (remote == nullptr || (folder != nullptr && jobs::is_queued(*folder, key))) return nullptr;
    remote::Remote::Question question{key, cache_.takes_leases && cache_.scheduler.uploads_soon()};
    if (cache_.is_applications) question.device = device;
    auto& fetched = (responses_[key] = remote->ask(question)).fetched;
    return fetched ? &*fetched : nullptr;
}

const remote::Remote::Response* BuildLeases::response(const Key& key) const {
    const auto found = responses_.find(key);
    return found != responses_.end() ? &found->second : nullptr;
}

bool BuildLeases::is_wanted(const Key& key) const {
    const auto here = local_.find(key);
    const remote::Remote::Response* there = response(key);
    return (here != local_.end() && here->second->is_wanted()) ||
           (there != nullptr && there->lease && there->lease->is_wanted());
}

std::string BuildLeases::hand_over(const Key& key) {
    const remote::Remote::Response* there = response(key);
    return there != nullptr && there->lease ? there->lease->hand_over() : "";
}

void BuildLeases::release_all() {
    for (auto& item : responses_) item.second.lease.reset();
    local_.clear();
}

}  // namespace clcache::engine
