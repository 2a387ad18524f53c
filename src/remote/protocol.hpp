// What a process and its courier say to each other. The courier is the only program that loads
// network libraries; it signs what it sends to the server, and checks what it gets.
//
// After the handshake, each message to the courier is a list of calls, which it puts to the server
// all at once. Each message back is one reply, and they come in any order.
#pragma once

#include <stdexcept>

#include "config/remote.hpp"

namespace clcache::remote {

/// Given as the courier's argument: an application may be older than the installation.
constexpr std::string_view protocol_name = "protocol-2";

/// A courier leaves when it has been idle for this long.
constexpr Micros courier_lifetime = 60s;

/// The first message. Secrets go this way, so that they are on no command line.
struct Handshake {
    Address address;
    std::string token;
    std::string secret;
    static void fields(auto& self, auto& visit) { visit(self.address, self.token, self.secret); }
};

enum class Verb : uint8_t {
    get,
    put,
    create,  ///< puts unless the name is taken, which an HTTP or S3 server may not check
    remove,
    list,  ///< answers with the keys of entries; only where `Address::has_listing`
};

struct Call {
    Verb verb = Verb::get;
    std::string name;
    std::string value;
    uint64_t lifetime_millis = 0;  ///< where the server has an expiry; 0 for none
    static void fields(auto& self, auto& visit) {
        visit(self.verb, self.name, self.value, self.lifetime_millis);
    }
};

enum class ReplyCode : uint8_t {
    done,
    nothing,   ///< there is no such name; for `create`, there is one already
    progress,  ///< more follows; the value is the number of bytes moved since the last
    // For the rest, the value says what happened.
    rejected,   ///< the value was not signed with this secret for this name
    refused,    ///< the credentials
    too_large,  ///< this value; others may fit
    failed,
};

struct Reply {
    ReplyCode status = ReplyCode::done;
    std::string value;
    size_t call = 0;  ///< its place in the list
    static void fields(auto& self, auto& visit) { visit(self.status, self.value, self.call); }
};

struct Failure : std::runtime_error {
    Failure(ReplyCode how, const std::string& what) : std::runtime_error(what), status(how) {}
    ReplyCode status;
};

}  // namespace clcache::remote
