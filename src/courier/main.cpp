// clcache-courier: answers the calls of remote/protocol.hpp for the one process that started it.
#include <cstdio>
#include <thread>

#include "courier/server.hpp"
#include "courier/signed_blob.hpp"
#include "os/channel.hpp"
#include "util/archive.hpp"

namespace clcache::courier {
namespace {

using remote::Call;
using remote::Reply;
using remote::Verb;

class Courier {
public:
    Courier(const os::Channel& channel, remote::Handshake handshake)
        : channel_(channel), handshake_(std::move(handshake)) {}

    Reply answer(const Call& call) {
        transfer_ = {.blob = {handshake_.secret, call.name}};
        try {
            if (!server_) server_ = open();
            return carry_out(call);
        } catch (const std::exception& problem) {
            server_.reset();  // it may be in the middle of an answer
            return {status_of(problem), problem.what()};
        }
    }

private:
    static ReplyCode status_of(const std::exception& problem) {
        if (const auto* failure = dynamic_cast<const Failure*>(&problem)) return failure->status;
        const auto* error = dynamic_cast<const std::system_error*>(&problem);
        const bool refused =
            error != nullptr && (error->code() == std::errc::permission_denied ||
                                 error->code() == std::errc::read_only_file_system);
        return refused ? ReplyCode::refused : ReplyCode::failed;
    }

    std::unique_ptr<Server> open() const {
        const Address& address = handshake_.address;
        if (address.scheme == "file") return open_folder(address, watcher_);
        if (address.scheme == "redis") return open_redis(address, watcher_);
        if (address.scheme == "s3") return open_s3(address, watcher_);
        return open_http(address, handshake_.token, watcher_);
    }

    Reply carry_out(const Call& call) const {
        const SignedBlob& blob = transfer_.blob;
        const Micros lifetime = std::chrono::milliseconds(call.lifetime_millis);
        switch (call.verb) {
            case Verb::get:
                if (const auto bytes = server_->get(call.name))
                    return {ReplyCode::done, std::string(blob.unwrap(*bytes))};
                return {ReplyCode::nothing};
            case Verb::put:
                server_->put(call.name, blob.wrap(call.value), lifetime);
                return {};
            case Verb::create:
                return {server_->create(call.name, blob.wrap(call.value), lifetime)
                            ? ReplyCode::done
                            : ReplyCode::nothing};
            case Verb::remove:
                server_->remove(call.name);
                return {};
            case Verb::list:
                return {ReplyCode::done, encode(server_->list())};
        }
        throw std::logic_error("an unknown call");
    }

    /// Only what is signed counts as progress, so that nobody waits for an endless stream.
    void received(std::string_view so_far) {
        const size_t before = std::exchange(transfer_.received, so_far.size());  // it may restart
        if (transfer_.blob.check_start(so_far))
            moved(so_far.size() - std::min(before, so_far.size()));
    }

    void moved(uint64_t bytes) {
        transfer_.unreported += bytes;
        if (transfer_.reported && transfer_.reported->elapsed() < 100ms) return;
        channel_.send(
            encode(Reply{ReplyCode::progress, encode(std::exchange(transfer_.unreported, 0))}));
        transfer_.reported.emplace();
    }

    struct Transfer {
        SignedBlob blob;
        size_t received = 0;
        uint64_t unreported = 0;
        std::optional<Stopwatch> reported;
    };

    const os::Channel& channel_;
    remote::Handshake handshake_;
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
    Courier courier(channel, decode<remote::Handshake>(channel.receive().value_or("")));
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
        os::survive_broken_pipes();
        courier::serve(os::Channel::inherited());
    } catch (const std::exception& problem) {
        std::fprintf(stderr, "clcache-courier: %s\n", problem.what());
        return 2;
    }
}
