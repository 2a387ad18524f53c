// Named values on one kind of server. Nothing here has a time limit: the caller keeps that, and
// the courier ends when the caller hangs up.
#pragma once

#include <functional>
#include <memory>

#include "key/request.hpp"
#include "remote/protocol.hpp"

namespace clcache::courier {

using remote::Failure;
using remote::ReplyCode;

/// Told of a transfer as it goes. Either may throw, which ends it.
struct Watcher {
    std::function<void(std::string_view so_far)> received;  ///< of a value
    std::function<void(uint64_t bytes)> moved;              ///< of anything else
};

/// All calls throw Failure, or any other exception for ReplyCode::failed.
class Server : NonCopyable {
public:
    virtual ~Server() = default;

    virtual std::optional<std::string> get(const std::string& name) = 0;
    /// A `lifetime` of zero is for ever.
    virtual void put(const std::string& name, std::string_view value, Micros lifetime) = 0;

    // Only where the Address says so.
    virtual bool create(const std::string& /*name*/, std::string_view /*value*/, Micros) {
        throw std::logic_error("this kind of server has no leases");
    }
    virtual void remove(const std::string& /*name*/) {
        throw std::logic_error("this kind of server has no leases");
    }
    /// The names that are keys.
    virtual std::vector<Key> list() { throw std::logic_error("this kind of server has no list"); }
};

std::unique_ptr<Server> open_folder(const Address& address, const Watcher& watcher);
std::unique_ptr<Server> open_redis(const Address& address, const Watcher& watcher);
std::unique_ptr<Server> open_http(const Address& address, const std::string& token,
                                  const Watcher& watcher);
std::unique_ptr<Server> open_s3(const Address& address, const Watcher& watcher);

}  // namespace clcache::courier
