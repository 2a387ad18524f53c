#include "remote/lease.hpp"

#include "os/threads.hpp"
#include "util/archive.hpp"
#include "util/lease_wait.hpp"

namespace clcache::remote {
namespace {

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
        const std::optional<std::string> value = client.call_for_lease({Verb::get, name});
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

std::unique_ptr<Lease> Lease::take_or_wait(Client& client, const Key& key) {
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
    if (!client.call(signing(Verb::create, name, token))) {
        client.call_for_lease(note(name + ".wanted"));
        if (!wait_for_lease([&] { return look(client, name); }, take_over, 250ms)) return nullptr;
    }
    return std::make_unique<Lease>(client, key, token);
}

Lease::Lease(Client& client, const Key& key, std::string token)
    : client_(client), name_(lease_name(key)), token_(std::move(token)) {
    heartbeat_ = os::repeat(beat_interval, [this](const std::stop_token& stop) {
        // After a freeze it may be a successor's.
        if (is_ours(client_.call_for_lease({Verb::get, name_}, stop)))
            client_.call_for_lease(signing(Verb::put, name_, token_), stop);
    });
}

Lease::~Lease() {
    heartbeat_ = {};
    try {
        if (token_.empty() || !is_ours(client_.call({Verb::get, name_}))) return;
        client_.call({Verb::remove, name_ + ".wanted"});
        client_.call({Verb::remove, name_});
    } catch (const std::exception&) {  // it runs out by itself
    }
}

bool Lease::is_ours(const std::optional<std::string>& value) const {
    return value && decode<Beat>(*value).token == token_;
}

bool Lease::is_wanted() const {
    try {
        return client_.call({Verb::get, name_ + ".wanted"}).has_value();
    } catch (const Failure&) {
        return false;
    }
}

std::string Lease::hand_over() {
    heartbeat_ = {};
    return std::exchange(token_, "");
}

}  // namespace clcache::remote
