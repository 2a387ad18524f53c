// clcache-courier: answers the calls of remote/protocol.hpp for the one process that started it.
#include <cstdio>
#include <thread>

#include "courier/server.hpp"
#include "util/archive.hpp"

namespace clcache::courier {
namespace {

std::unique_ptr<Server> open(const remote::Handshake& handshake) {
    const Address& address = handshake.address;
    if (address.is_folder()) return open_folder(address);
    if (address.is_redis()) return open_redis(address);
    if (address.scheme == "s3") return open_s3(address);
    return open_http(address, handshake.token);
}

[[noreturn]] void serve(const os::Channel& channel) {
    // The caller gives up by hanging up, wherever we may be stuck. But it also does that at its
    // exit, after last calls whose replies it does not need.
    std::thread([&] {
        channel.wait_for_hangup();
        sleep_for(1s);
        std::_Exit(0);
    }).detach();
    const auto handshake = decode<remote::Handshake>(channel.receive().value_or(""));
    Caller caller(channel);
    std::unique_ptr<Server> server;
    while (const std::optional<std::string> message = channel.receive(remote::courier_lifetime)) {
        std::vector<Operation> operations;
        auto calls = decode<std::vector<remote::Call>>(*message);
        operations.reserve(calls.size());
        for (remote::Call& call : calls)
            operations.emplace_back(caller, handshake.secret, std::move(call), operations.size());
        try {
            if (!server) server = open(handshake);
            server->carry_out(operations);
        } catch (const std::exception& problem) {
            server.reset();  // it may be in the middle of an answer
            for (Operation& operation : operations) operation.fail(problem);
        }
    }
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
