#include "remote/client.hpp"

#include "os/helper.hpp"
#include "os/installation.hpp"
#include "util/archive.hpp"

namespace clcache::remote {
namespace {

constexpr size_t max_idle_couriers = 4;
constexpr Micros longest_gap = 2s;  // in a transfer that has begun
constexpr uint64_t slowest_bytes_per_second = 2048;

Micros now() {
    return Micros(steady_micros());
}

/// One call's messages. `wasted` is the time in which nothing useful came.
struct Conversation {
    const os::Channel& channel;
    Micros allowed;
    Micros to_deliver;
    Micros wasted{};
    bool finished = false;  ///< so the courier can be used again

    Reply hold(const Call& call) {
        Stopwatch silent;
        const bool sent = channel.send(encode(call), allowed);
        for (bool flowing = false; sent; silent = {}) {
            const std::optional<std::string> message =
                channel.receive((flowing ? longest_gap : allowed - silent.elapsed()) + to_deliver);
            if (!message) break;
            auto reply = decode<Reply>(*message);
            finished = reply.status != ReplyCode::progress;
            const bool fast_enough = finished ? reply.status == ReplyCode::done
                                              : decode<uint64_t>(reply.value) * 1'000'000 >=
                                                    slowest_bytes_per_second * silent.micros();
            if (!flowing || !fast_enough) wasted += silent.elapsed();
            if (reply.status == ReplyCode::done) wasted -= std::min(wasted, to_deliver);
            if (finished) return reply;
            if (flowing && !fast_enough && wasted > allowed + to_deliver)
                return {ReplyCode::failed, "it is too slow"};
            flowing = true;
        }
        wasted += silent.elapsed();
        return {ReplyCode::failed,
                channel.is_open() ? "it does not answer in time" : "clcache's courier has ended"};
    }
};

}  // namespace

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
              network_environment(), os::Launch::detached, &theirs);
    ours.send(encode(handshake_), longest_gap);
    return {std::move(ours)};
}

std::optional<std::string> Client::exchange(const Call& call, Purpose purpose,
                                            const std::stop_token& stop) {
    const bool for_lease = purpose == Purpose::lease;
    const Micros allowed = for_lease ? TimeBudget::usual : time_left();
    if (allowed == 0us)
        throw Failure(ReplyCode::failed, "it was too slow, and will be tried again later");
    Reply reply;
    Micros wasted{};
    try {
        Courier courier = take_courier();
        Conversation conversation{
            courier.channel, allowed,
            call.verb == Verb::put ? time_to_deliver(call.value.size()) + grace_for_writes_ : 0us};
        {
            const std::stop_callback interrupt(stop, [&] { courier.channel.hang_up(); });
            reply = conversation.hold(call);
        }
        wasted = conversation.wasted;
        courier.idle = {};
        const auto lock = mutex_.hold();
        // An application that adopts orphans may be waiting for all of its children to end.
        if (conversation.finished && idle_.size() < max_idle_couriers && !os::adopts_orphans()) {
            idle_.push_back(std::move(courier));
        } else {
            courier.channel.hang_up();
        }
    } catch (const std::exception& problem) {
        reply = {ReplyCode::failed, problem.what()};
    }

    const bool good = reply.status == ReplyCode::done || reply.status == ReplyCode::nothing;
    if (const auto lock = mutex_.hold(); !stop.stop_possible()) {
        if (!good) budget_.spend(wasted, now());
        if (good && !for_lease) budget_.answered(wasted, now());
    }
    if (!good) throw Failure(reply.status, reply.value);
    return reply.status == ReplyCode::done ? std::optional(std::move(reply.value)) : std::nullopt;
}

std::optional<std::string> Client::call(const Call& call) {
    return exchange(call, Purpose::entry, {});
}

std::optional<std::string> Client::call_for_lease(const Call& call, const std::stop_token& stop) {
    return exchange(call, Purpose::lease, stop);
}

}  // namespace clcache::remote
