#include "remote/lease.hpp"

#include "os/threads.hpp"
#include "util/archive.hpp"
#include "util/lease_wait.hpp"

namespace clcache::remote {
namespace {

using Purpose = Client::Purpose;

constexpr auto beat_interval = 1s;
constexpr auto lifetime = 5s;
constexpr auto abandoned_after = 10min;  // by the holder's clock against ours
constexpr auto note_lifetime = 1h;

struct Beat {
    std::string token;
    int64_t at = unix_micros();

    static void fields(auto& self, auto& visit) { visit(self.token, self.at); }
};

std::string lease_name(const Key& key) {
    return hex(key) + ".lease";
}

Call signing(Verb verb, const std::string& name, const std::string& token) {
    return {verb, name, encode(Beat{token}), lifetime / 1ms};
}

Call note(const std::string& name) {
    return {Verb::create, name, "", note_lifetime / 1ms};
}

std::optional<LeaseSnapshot> look(Client& client, const std::string& name) {
    try {
        const std::optional<std::string> value = client.call({Verb::get, name}, Purpose::lease);
        if (!value) return std::nullopt;
        const auto beat = decode<Beat>(*value);
        LeaseSnapshot seen{beat.token, *value};
        if (Micros(unix_micros() - beat.at) > abandoned_after) seen.dead_after = 0s;
        return seen;
    } catch (const Failure& failure) {
        if (failure.status != ReplyCode::rejected) throw;
        return LeaseSnapshot{.dead_after = 0s};  // someone without the secret wrote it
    }
}

}  // namespace

Call Lease::creation(const Key& key, const std::string& token) {
    return signing(Verb::create, lease_name(key), token);
}

Call Lease::removal(const Key& key) {
    return {Verb::remove, lease_name(key)};
}

std::unique_ptr<Lease> Lease::take_or_wait(Client& client, const Key& key,
                                           const std::function<bool()>& arrived) {
    const std::string name = lease_name(key);
    const std::string token = os::unique_name();
    const auto take_over = [&](const LeaseSnapshot& dead, Micros failing_for) {
        // Of all who found the same holder dead, the one who creates the claim succeeds it.
        if (client.call(note(name + ".claim-" + dead.holder)))
            return client.call(signing(Verb::put, name, token)).has_value();
        if (failing_for > beat_interval)
            throw Failure(ReplyCode::failed, "the lease of a dead builder cannot be replaced");
        return false;
    };
    // A lease may outlast its work, as where the credentials may not delete.
    const auto look_unless_arrived = [&] { return arrived() ? std::nullopt : look(client, name); };
    if (!client.call(creation(key, token))) {
        client.call(note(name + ".wanted"), Purpose::lease);
        if (!wait_for_lease(look_unless_arrived, take_over, 250ms)) return nullptr;
    }
    return std::make_unique<Lease>(client, key, token);
}

Lease::Lease(Client& client, const Key& key, std::string token)
    : client_(client), name_(lease_name(key)), token_(std::move(token)) {
    heartbeat_ = os::repeat(beat_interval, std::bind_front(&Lease::renew, this));
}

void Lease::renew(const std::stop_token& stop) {
    Client::Batch looks(client_, {{Verb::get, name_}, {Verb::get, name_ + ".wanted"}},
                        Purpose::lease);
    if (looks.take(1, stop).status == ReplyCode::done) wanted_ = true;
    const std::optional<std::string> value = value_of(looks.take(0, stop));
    lost_ = !value || decode<Beat>(*value).token != token_;
    if (!lost_)
        Client::Batch(client_, {signing(Verb::put, name_, token_)}, Purpose::lease).take(0, stop);
}

Lease::~Lease() {
    heartbeat_ = {};
    if (token_.empty() || lost_) return;
    try {
        Client::Batch removals(client_, {{Verb::remove, name_ + ".wanted"}, {Verb::remove, name_}});
        removals.drain();
        // One that cannot be removed is made to look abandoned.
        if (removals.take(1).status == ReplyCode::refused)
            client_.call({Verb::put, name_, encode(Beat{token_, 0}), lifetime / 1ms});
    } catch (const std::exception&) {  // it runs out by itself
    }
}

std::string Lease::hand_over() {
    heartbeat_ = {};
    return std::exchange(token_, "");
}

}  // namespace clcache::remote
