#include "remote/remote.hpp"

#include "remote/catalogue.hpp"
#include "util/archive.hpp"
#include "util/text.hpp"

namespace clcache::remote {
namespace {

constexpr auto provisional_for = 10min;  // after that, its builder is not going to

Handshake handshake_for(const RemoteSettings& settings) {
    if (!settings.is_set()) throw BadInput("CLCACHE_REMOTE is not set");
    try {
        return {settings.address, settings.token, settings.read_secret()};
    } catch (const std::exception& problem) {
        throw BadInput(settings.address.shown() + " is not used: " + problem.what());
    }
}

}  // namespace

Remote::Remote(const Store& store, const TimeBudget& budget)
    : settings_(store.settings.remote), store_(store), client_(handshake_for(settings_), budget) {
    const auto& [address, token, secret] = client_.handshake();
    const std::string endpoint =
        address.scheme == "s3" ? os::first_variable(s3_endpoint_variables) : "";
    id_ = hex(sha256(encode(address.scheme, address.place, endpoint, secret))).substr(0, 16);
}

void Remote::count(const Failure& failure) const {
    store_.count(failure.status == ReplyCode::rejected  ? RemoteEvent::rejected
                 : failure.status == ReplyCode::refused ? RemoteEvent::refused
                                                        : RemoteEvent::failed);
}

std::optional<Fetched> Remote::fetch(const Key& key, bool awaited) {
    const Call get{Verb::get, hex(key)};
    const std::optional<std::string> value =
        awaited ? client_.call_for_lease(get) : client_.call(get);
    if (!value) return std::nullopt;
    try {
        bool provisional = false;
        std::string_view frame;
        Reader{*value}(provisional, frame);
        Entry entry = Entry::from_bytes(frame, key);
        const Micros age(unix_micros() - entry.description.created);
        return Fetched{std::move(entry), provisional && age < provisional_for};
    } catch (const std::runtime_error& damage) {
        throw Failure(ReplyCode::rejected, std::string("its entry is unusable: ") + damage.what());
    }
}

Remote::Response Remote::ask(const Key& key, bool will_upload) {
    Response answer;
    const auto arrived = [&](bool awaited) {
        try {
            answer.fetched = fetch(key, awaited);
        } catch (const Failure& failure) {  // a bad entry is a miss, and the upload replaces it
            if (failure.status != ReplyCode::rejected) throw;
            if (std::exchange(answer.problem, failure.what()).empty()) count(failure);
        }
        return answer.fetched.has_value();
    };
    bool answered = false;
    try {
        bool found = arrived(/*awaited=*/false);
        answered = true;
        // If two builders in a row leave no entry, the build is failing, and all may as well get
        // their errors at once.
        const int rounds = will_upload && settings_.address.has_leases() ? 2 : 0;
        for (int round = 0; round < rounds && !found && !answer.lease; ++round) {
            answer.lease = Lease::take_or_wait(client_, key);
            found = arrived(!answer.lease);
        }
    } catch (const Failure& failure) {
        answer.problem = failure.what();
        count(failure);
    }
    if (answer.fetched) {
        client_.earn(Micros(answer.fetched->entry.build_micros));
        answer.lease.reset();
        answer.problem.clear();
    }
    answer.resting = client_.time_left() == 0us;
    if (answered) store_.count(answer.fetched ? RemoteEvent::hit : RemoteEvent::miss);
    return answer;
}

bool Remote::upload(Entry entry, Sending how) {
    try {
        try {
            const std::optional<Fetched> there = how.replace ? std::nullopt : fetch(entry.key);
            if (there && !entry.improves_on(there->entry)) return false;
        } catch (const Failure& failure) {
            // S3 refuses to tell of a missing object unless the bucket may be listed.
            if (failure.status != ReplyCode::rejected && failure.status != ReplyCode::refused)
                throw;
        }
        entry.forget_source();
        entry.hide_variables();
        client_.call({Verb::put, hex(entry.key), encode(how.provisional, entry.to_bytes()),
                      static_cast<uint64_t>(settings_.expiry / 1ms)});
        store_.count(RemoteEvent::upload);
        return true;
    } catch (const Failure& failure) {
        count(failure);
        throw;
    }
}

void Remote::announce(const std::vector<Key>& keys) {
    if (!settings_.address.has_listing()) catalogue::add(client_, keys);
}

std::vector<Key> Remote::list() {
    if (!settings_.address.has_listing()) return catalogue::read(client_);
    return decode<std::vector<Key>>(client_.call({Verb::list}).value());
}

void Remote::probe() {
    if (settings_.readonly) {
        fetch(Key());
        return;
    }
    const std::string name = "probe-" + id_;
    client_.call({Verb::put, name, "", 60'000});
    if (!client_.call({Verb::get, name}))
        throw Failure(ReplyCode::failed, "it does not keep what it is given");
}

Remote* OnDemand::get() {
    if (!store_.settings.remote.is_set()) return nullptr;
    std::call_once(opened_, [&] {
        try {
            remote_.emplace(store_, TimeBudget());
        } catch (const BadInput& problem) {
            warn(problem.what());
        }
    });
    return remote_ ? &*remote_ : nullptr;
}

}  // namespace clcache::remote
