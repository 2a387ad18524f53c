#include "remote/prefetcher.hpp"

#include "util/archive.hpp"

namespace clcache::remote {
namespace {

constexpr size_t window_size = 256;
constexpr size_t max_windows = 4;  // each keeps a courier

}  // namespace

std::string sequences_name(const Key& application, const Checksum& device) {
    return "sequences-" + hex(sha256(encode(application, device)));
}

std::unique_lock<std::mutex> Prefetcher::hold() {
    return process_ == os::process_id() ? std::unique_lock(mutex_) : std::unique_lock<std::mutex>();
}

std::optional<Call> Prefetcher::call_for_sequences(const Checksum& device) {
    const auto lock = hold();
    if (!lock || !by_device_.try_emplace(device).second) return std::nullopt;
    return Call{Verb::get, sequences_name(Sequences::own_name(), device)};
}

void Prefetcher::learn(const Checksum& device, const Reply& sequences) {
    if (const auto lock = hold(); lock && sequences.status == ReplyCode::done)
        by_device_[device] = Sequences::from_bytes(sequences.value, Sequences::own_name());
}

bool Prefetcher::remote_lacks(const Sequence& sequence) {
    const auto lock = hold();
    return lock && std::ranges::any_of(by_device_, [&](const auto& item) {
               return !item.second.has(sequence.for_device(item.first));
           });
}

bool Prefetcher::is_here(const Key& key) const {
    return std::ranges::any_of(store_.folders(), [&](const Folder& folder) {
        return os::exists(folder.path(key, Item::entry));
    });
}

void Prefetcher::fetch_after(const Key& key, const Checksum& device) {
    const auto lock = hold();
    if (!lock || !by_device_.contains(device)) return;
    for (const Sequence& sequence : by_device_[device].list) {
        const auto found = std::ranges::find(sequence.builds, key, &Sequence::Build::key);
        if (found == sequence.builds.end()) continue;
        if (!requested_.insert(key).second) return;
        Window window;
        std::vector<Call> calls;
        for (const Sequence::Build& build :
             sequence.rest_after(static_cast<size_t>(found - sequence.builds.begin())).builds) {
            if (calls.size() == window_size) break;
            if (!requested_.insert(build.key).second || is_here(build.key)) continue;
            window.places[build.key] = calls.size();
            calls.push_back({Verb::get, hex(build.key)});
        }
        if (calls.empty()) return;
        window.batch = std::make_unique<Client::Batch>(client_, calls);
        windows_.push_back(std::move(window));
        if (windows_.size() > max_windows) windows_.pop_front();
        return;
    }
}

std::optional<std::string> Prefetcher::take(const Key& key) {
    const auto lock = hold();
    if (!lock) return std::nullopt;
    for (Window& window : windows_) {
        const auto place = window.places.extract(key);
        if (!place) continue;
        Reply reply = window.batch->take(place.mapped());
        windows_.remove_if([](const Window& any) { return any.places.empty(); });
        if (reply.status == ReplyCode::done) return std::move(reply.value);
        break;  // the usual way finds out why, and takes the lease
    }
    return std::nullopt;
}

}  // namespace clcache::remote
