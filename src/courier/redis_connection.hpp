// A connection to Redis, on which many commands can be sent before the first is answered. libcurl
// connects, with or without TLS, and hiredis reads the replies.
#pragma once

#include <hiredis.h>

#include <functional>
#include <stdexcept>
#include <vector>

#include "courier/curl.hpp"
#include "courier/url.hpp"

namespace clcache::courier {

class RedisConnection {
public:
    struct Disconnected : std::runtime_error {
        using std::runtime_error::runtime_error;
    };
    using Reply = std::unique_ptr<redisReply, decltype(&freeReplyObject)>;

    enum class Transport { plain, tls };
    RedisConnection(const Place& place, Transport transport);

    void queue(const std::vector<std::string_view>& words);
    /// Sends what is queued. `moved` is told how a long transfer goes.
    void send(const std::function<void(uint64_t bytes)>& moved);
    /// The next reply. With `arrived` it may be a long value, which that is shown as it grows.
    Reply receive(const std::function<void(std::string_view so_far)>& arrived = nullptr);

private:
    void check(CURLcode code, bool sending) const;

    Curl curl_;
    std::string unsent_;
    std::unique_ptr<redisReader, decltype(&redisReaderFree)> reader_{redisReaderCreate(),
                                                                     redisReaderFree};
};

}  // namespace clcache::courier
