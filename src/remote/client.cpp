#include "remote/client.hpp"

#include "os/helper.hpp"
#include "os/installation.hpp"
#include "util/archive.hpp"

namespace clcache::remote {
namespace {

constexpr size_t max_held_bytes = size_t{256} << 20;  // of replies that nobody has asked for yet
constexpr Micros longest_gap = 2s;                    // in a transfer that has begun
constexpr uint64_t slowest_bytes_per_second = 2048;

Micros now() {
    return Micros(steady_micros());
}

/// The wait for one reply. `wasted` is the time in which nothing useful came.
struct Wait {
    const os::Channel& channel;
    Micros allowed;
    Micros to_deliver;
    Micros wasted{};

    /// Throws if none comes in time.
    Reply next_reply() {
        Stopwatch silent;
        for (bool flowing = false;; flowing = true, silent = {}) {
            const std::optional<std::string> message =
                channel.receive((flowing ? longest_gap : allowed) + to_deliver);
            if (!message) {
                wasted += silent.elapsed();
                throw std::runtime_error(channel.is_open() ? "it does not answer in time"
                                                           : "clcache's courier has ended");
            }
            auto reply = decode<Reply>(*message);
            const bool finished = reply.status != ReplyCode::progress;
            const bool fast_enough = finished ? reply.status == ReplyCode::done
                                              : decode<uint64_t>(reply.value) * 1'000'000 >=
                                                    slowest_bytes_per_second * silent.micros();
            if (!flowing || !fast_enough) wasted += silent.elapsed();
            if (reply.status == ReplyCode::done) wasted -= std::min(wasted, to_deliver);
            if (finished) return reply;
            if (flowing && !fast_enough && wasted > allowed + to_deliver)
                throw std::runtime_error("it is too slow");
        }
    }
};

}  // namespace

std::optional<std::string> value_of(Reply reply) {
    if (reply.status == ReplyCode::nothing) return std::nullopt;
    if (reply.status != ReplyCode::done) throw Failure(reply.status, reply.value);
    return std::move(reply.value);
}

Micros Client::time_left() const {
    const auto lock = mutex_.hold();
    return budget_.left(now());
}

void Client::earn(Micros saved) {
    const auto lock = mutex_.hold();
    budget_.earn(saved);
}

void Client::waited(Micros time) {
    const auto lock = mutex_.hold();
    budget_.answered(time, now());
}

Client::Courier Client::take_courier() {
    if (const auto lock = mutex_.hold()) {
        // One that has been idle for long is about to leave. A forked child needs its own.
        idle_.remove_if([](const Courier& courier) {
            return courier.owner != os::process_id() ||
                   courier.idle.elapsed() > courier_lifetime / 2 || !courier.channel.is_open();
        });
        if (!idle_.empty()) {
            Courier courier = std::move(idle_.back());
            idle_.pop_back();
            return courier;
        }
    }
    auto [ours, theirs] = os::Channel::pair();
    os::spawn({os::installed_file(os::courier_file).string(), std::string(protocol_name)},
              network_environment(handshake_.address), os::Launch::detached, &theirs);
    ours.send(encode(handshake_), longest_gap);
    return {std::move(ours)};
}

void Client::give_back(Courier courier) {
    courier.idle = {};
    const auto lock = mutex_.hold();
    // An application that adopts orphans may be waiting for all of its children to end.
    if (idle_.size() < max_idle_couriers && !os::adopts_orphans()) {
        idle_.push_back(std::move(courier));
    } else {
        courier.channel.hang_up();
    }
}

Client::Batch::Batch(Client& client, const std::vector<Call>& calls, Purpose purpose)
    : client_(client), purpose_(purpose), replies_(calls.size()), outstanding_(calls.size()) {
    for (const Call& call : calls) {
        if (call.verb == Verb::put)
            to_deliver_ += time_to_deliver(call.value.size()) + client.grace_for_writes_;
    }
    try {
        const Micros allowed = time_allowed();
        // If this fails, so will the wait for a reply.
        courier_.emplace(client.take_courier()).channel.send(encode(calls), allowed);
    } catch (const std::exception& problem) {
        problem_ = problem.what();
    }
}

Client::Batch::~Batch() {
    if (courier_ && courier_->owner == os::process_id()) courier_->channel.hang_up();
}

Micros Client::Batch::time_allowed() const {
    const Micros left = purpose_ == Purpose::lease ? TimeBudget::usual : client_.time_left();
    if (left == 0us) throw std::runtime_error("it was too slow, and will be tried again later");
    return left;
}

/// Reads one reply, or else gives the courier up.
void Client::Batch::receive(size_t wanted, const std::stop_token& stop) {
    Wait wait{courier_->channel, {}, to_deliver_};
    bool good = false;
    try {
        wait.allowed = time_allowed();
        const std::stop_callback interrupt(stop, [&] { wait.channel.hang_up(); });
        Reply reply = wait.next_reply();
        good = reply.status == ReplyCode::done || reply.status == ReplyCode::nothing;
        if (reply.call != wanted && held_bytes_ + reply.value.size() > max_held_bytes)
            reply = {ReplyCode::too_large, "there was no room to keep it", reply.call};
        held_bytes_ += reply.value.size();
        std::optional<Reply>& place = replies_.at(reply.call);
        place = std::move(reply);
        --outstanding_;
    } catch (const std::exception& problem) {
        problem_ = problem.what();
        outstanding_ = 0;
        wait.channel.hang_up();
    }
    if (outstanding_ == 0) {
        if (problem_.empty()) client_.give_back(std::move(*courier_));
        courier_.reset();
    }
    if (const auto lock = client_.mutex_.hold(); !stop.stop_possible()) {
        if (!good) client_.budget_.spend(wait.wasted, now());
        if (good && purpose_ == Purpose::entry) client_.budget_.answered(wait.wasted, now());
    }
}

Reply Client::Batch::take(size_t call, const std::stop_token& stop) {
    std::optional<Reply>& reply = replies_.at(call);
    while (!reply && courier_) receive(call, stop);
    if (!reply) return {ReplyCode::failed, problem_};
    held_bytes_ -= reply->value.size();
    return *std::exchange(reply, std::nullopt);
}

void Client::Batch::drain() {
    while (courier_) receive(replies_.size(), {});
}

std::optional<std::string> Client::call(const Call& call, Purpose purpose) {
    return value_of(Batch(*this, {call}, purpose).take(0));
}

void Client::post(const std::vector<Call>& calls) {
    if (!calls.empty()) take_courier().channel.send(encode(calls), 0us);
}

}  // namespace clcache::remote
