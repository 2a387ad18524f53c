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
    : settings_(store.settings.remote),
      store_(store),
      client_(handshake_for(settings_), budget),
      leases_(settings_.address.is_folder() || settings_.address.is_redis() ? Leases::work
                                                                            : Leases::untested) {
    const auto& [address, token, secret] = client_.handshake();
    std::string endpoint;
    if (address.scheme == "s3") endpoint = os::first_variable(s3_endpoint_variables);
    if (address.scheme == "s3" && endpoint.empty()) endpoint = os::variable("AWS_PROFILE");
    id_ = hex(sha256(encode(address.scheme, address.place, endpoint, secret))).substr(0, 16);
}

void Remote::count(const Failure& failure) const {
    store_.count(failure.status == ReplyCode::rejected  ? RemoteEvent::rejected
                 : failure.status == ReplyCode::refused ? RemoteEvent::refused
                                                        : RemoteEvent::failed);
}

std::optional<Fetched> Remote::fetch(const Key& key) {
    return entry_in(client_.call({Verb::get, hex(key)}), key);
}

std::optional<Fetched> Remote::entry_in(const std::optional<std::string>& value, const Key& key) {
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

std::vector<Call> Remote::take_removals() {
    const auto lock = mutex_.hold();
    return std::exchange(removals_, {});
}

void Remote::finish() noexcept try {
    client_.post(take_removals());
} catch (const std::exception&) {  // they stay until they run out
}

Remote::FirstReplies Remote::ask_at_once(const Question& question, bool with_lease) {
    std::vector<Call> calls = take_removals();
    const auto add_if = [&](bool wanted, const Call& call) -> std::optional<size_t> {
        if (!wanted) return std::nullopt;
        calls.push_back(call);
        return calls.size() - 1;
    };
    const std::string token = os::unique_name();
    const Leases known = leases_;
    const std::optional<Call> sequences_call =
        question.device ? prefetcher_.call_for_sequences(*question.device) : std::nullopt;
    // A builder uploads before it ends its lease. So if the server keeps this order, whoever gets
    // the lease and no entry is the first.
    const auto lease = add_if(with_lease, Lease::creation(question.key, token));
    const size_t entry = calls.size();
    calls.push_back({Verb::get, hex(question.key)});
    const auto sequences = add_if(sequences_call.has_value(), sequences_call.value_or(Call()));
    const auto test = add_if(with_lease && known != Leases::work, {Verb::create, "conditional"});

    Client::Batch batch(client_, calls);
    FirstReplies replies{batch.take(entry)};
    batch.drain();
    if (sequences) prefetcher_.learn(*question.device, batch.take(*sequences));
    if (!lease ||
        (replies.entry.status != ReplyCode::done && replies.entry.status != ReplyCode::nothing &&
         replies.entry.status != ReplyCode::rejected))
        return replies;
    const ReplyCode created = batch.take(*lease).status;
    if (created == ReplyCode::done) replies.lease_token = token;
    if (const ReplyCode tested = test ? batch.take(*test).status : created;
        tested == ReplyCode::refused || (test && tested != ReplyCode::nothing)) {
        leases_ = tested == ReplyCode::done && known == Leases::untested ? Leases::test_was_written
                                                                         : Leases::fail;
    } else if (test) {
        leases_ = Leases::work;
    }
    return replies;
}

Remote::Response Remote::ask(const Question& question) {
    const Key& key = question.key;
    Response answer;
    const auto accept = [&](Reply reply) {
        try {
            answer.fetched = entry_in(value_of(std::move(reply)), key);
        } catch (const Failure& failure) {  // a bad entry is a miss, and the upload replaces it
            if (failure.status != ReplyCode::rejected) throw;
            if (std::exchange(answer.problem, failure.what()).empty()) count(failure);
        }
        return answer.fetched.has_value();
    };
    const auto arrived = [&] {
        if (answer.fetched) return true;
        return accept(
            Client::Batch(client_, {{Verb::get, hex(key)}}, Client::Purpose::lease).take(0));
    };
    const auto wants_lease = [&] { return question.will_upload && leases_ != Leases::fail; };
    bool answered = false;
    try {
        if (std::optional<std::string> value = prefetcher_.take(key))
            accept({ReplyCode::done, std::move(*value)});
        if (!answer.fetched) {
            // A folder is near, and a hit should not write to it.
            auto [entry, token] =
                ask_at_once(question, wants_lease() && !settings_.address.is_folder());
            if (accept(std::move(entry)) && !token.empty()) {
                const auto lock = mutex_.hold();
                removals_.push_back(Lease::removal(key));
            } else if (!token.empty()) {
                answer.lease = std::make_unique<Lease>(client_, key, token);
            }
        }
        answered = true;
        // If two builders in a row leave no entry, the build is failing, and all may as well get
        // their errors at once.
        for (int round = 0; round < 2 && wants_lease() && !answer.fetched && !answer.lease;
             ++round) {
            answer.lease = Lease::take_or_wait(client_, key, arrived);
            arrived();
        }
        if (question.device) prefetcher_.fetch_after(key, *question.device);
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

void Remote::upload(const Sequences& sequences, const Key& name) {
    for (const Checksum& device : sequences.devices()) {
        const std::string place = sequences_name(name, device);
        const Reply there = Client::Batch(client_, {{Verb::get, place}}).take(0);
        if (there.status == ReplyCode::failed) throw Failure(there.status, there.value);
        // Of two who do this together, one loses a hint.
        Sequences merged = Sequences::from_bytes(there.value, name);
        bool changed = false;
        for (size_t left = sequences.list.size(); left > 0; --left)  // the oldest first
            changed |= merged.add(sequences.list[left - 1].for_device(device));
        if (changed)
            client_.call({Verb::put, place, merged.to_bytes(name),
                          static_cast<uint64_t>(settings_.expiry / 1ms)});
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
            open_ = &remote_.emplace(store_, TimeBudget());
        } catch (const BadInput& problem) {
            warn(problem.what());
        }
    });
    return open_;
}

}  // namespace clcache::remote
