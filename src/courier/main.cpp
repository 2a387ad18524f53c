// clcache-courier: answers the calls of remote/protocol.hpp for the one process that started it.
#include <csignal>
#include <cstdio>
#include <thread>

#include "courier/parcel.hpp"
#include "courier/server.hpp"
#include "util/archive.hpp"

namespace clcache::courier {
namespace {

using remote::Call;
using remote::Reply;
using remote::Verb;

class Courier {
public:
    Courier(const os::Channel& channel, remote::Greeting greeting)
        : channel_(channel), greeting_(std::move(greeting)) {}

    Reply answer(const Call& call) {
        transfer_ = {.parcel = {greeting_.secret, call.name}};
        try {
            if (!server_) server_ = open();
            return carry_out(call);
        } catch (const std::exception& problem) {
            server_.reset();  // it may be in the middle of an answer
            return {status_of(problem), problem.what()};
        }
    }

private:
    static Status status_of(const std::exception& problem) {
        if (const auto* failure = dynamic_cast<const Failure*>(&problem)) return failure->status;
        const auto* error = dynamic_cast<const std::system_error*>(&problem);
        const bool refused =
            error != nullptr && (error->code() == std::errc::permission_denied ||
                                 error->code() == std::errc::read_only_file_system);
        return refused ? Status::refused : Status::failed;
    }

    std::unique_ptr<Server> open() const {
        const Address& address = greeting_.address;
        if (address.scheme == "file") return open_folder(address, watcher_);
        if (address.scheme == "redis") return open_redis(address, watcher_);
        if (address.scheme == "s3") return open_s3(address, watcher_);
        return open_http(address, greeting_.token, watcher_);
    }

    Reply carry_out(const Call& call) const {
        const Parcel& parcel = transfer_.parcel;
        const Micros lifetime = std::chrono::milliseconds(call.lifetime_millis);
        switch (call.verb) {
            case Verb::get:
                if (const auto bytes = server_->get(call.name))
                    return {Status::done, std::string(parcel.unwrap(*bytes))};
                return {Status::nothing};
            case Verb::put:
                server_->put(call.name, parcel.wrap(call.value), lifetime);
                return {};
            case Verb::create:
                return {server_->create(call.name, parcel.wrap(call.value), lifetime)
                            ? Status::done
                            : Status::nothing};
            case Verb::remove:
                server_->remove(call.name);
                return {};
            case Verb::list:
                return {Status::done, encode(server_->list())};
        }
        throw std::logic_error("an unknown call");
    }

    /// Only what is signed counts as progress, so that nobody waits for an endless stream.
    void received(std::string_view so_far) {
        const size_t before =
            std::exchange(transfer_.received, so_far.size());  // more, if it began again
        if (transfer_.parcel.check_start(so_far))
            moved(so_far.size() - std::min(before, so_far.size()));
    }

    void moved(uint64_t bytes) {
        transfer_.untold += bytes;
        if (transfer_.told && transfer_.told->elapsed() < 100ms) return;
        channel_.send(encode(Reply{Status::progress, encode(std::exchange(transfer_.untold, 0))}));
        transfer_.told.emplace();
    }

    struct Transfer {
        Parcel parcel;
        size_t received = 0;
        uint64_t untold = 0;
        std::optional<Stopwatch> told;
    };

    const os::Channel& channel_;
    remote::Greeting greeting_;
    Watcher watcher_{[this](std::string_view so_far) { received(so_far); },
                     [this](uint64_t bytes) { moved(bytes); }};
    std::unique_ptr<Server> server_;
    Transfer transfer_;
};

[[noreturn]] void serve(const os::Channel& channel) {
    // The caller gives up by hanging up, wherever we may be stuck.
    std::thread([&] {
        channel.wait_for_hangup();
        std::_Exit(0);
    }).detach();
    Courier courier(channel, decode<remote::Greeting>(channel.receive().value_or("")));
    while (const std::optional<std::string> call = channel.receive(remote::courier_lifetime))
        channel.send(encode(courier.answer(decode<Call>(*call))));
    std::_Exit(0);
}

}  // namespace
}  // namespace clcache::courier

int main(int count, char** words) {
    using namespace clcache;
    try {
        if (count != 2 || words[1] != remote::protocol_name)
            throw std::runtime_error("only clcache of the same version starts this program");
        std::signal(SIGPIPE, SIG_IGN);
        courier::serve(os::Channel::inherited());
    } catch (const std::exception& problem) {
        std::fprintf(stderr, "clcache-courier: %s\n", problem.what());
        return 2;
    }
}
