// Named values on one kind of server. Nothing here has a time limit: the caller keeps that, and
// the courier ends when the caller hangs up.
#pragma once

#include <memory>
#include <span>

#include "courier/operation.hpp"

namespace clcache::courier {

class Server : NonCopyable {
public:
    virtual ~Server() = default;

    /// Ends each of the operations, in as few round trips as it can. If it throws, those that are
    /// still open fail, and the server is not used again.
    virtual void carry_out(std::span<Operation> operations) = 0;
};

std::unique_ptr<Server> open_folder(const Address& address);
std::unique_ptr<Server> open_redis(const Address& address);
std::unique_ptr<Server> open_http(const Address& address, const std::string& token);
std::unique_ptr<Server> open_s3(const Address& address);

}  // namespace clcache::courier
