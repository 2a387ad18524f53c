#include "courier/redis_connection.hpp"

#include <array>
#include <format>

#include "os/channel.hpp"
#include "util/text.hpp"

namespace clcache::courier {
namespace {

constexpr size_t max_other_reply_size = size_t{16} << 20;

}  // namespace

RedisConnection::RedisConnection(const Place& place, Transport transport) {
    // With CONNECT_ONLY, the scheme decides only whether there is TLS.
    const std::string url =
        std::format("{}://{}:{}", transport == Transport::tls ? "https" : "http", place.host,
                    place.port.empty() ? "6379" : place.port);
    curl_.set(CURLOPT_URL, url.c_str());
    curl_.set(CURLOPT_CONNECT_ONLY, 1L);
    curl_.set(CURLOPT_PROXY, "");
    curl_.set(CURLOPT_SSL_ENABLE_ALPN, 0L);
    Curl::check(curl_easy_perform(curl_.get()));
}

void RedisConnection::queue(const std::vector<std::string_view>& words) {
    unsent_ += std::format("*{}\r\n", words.size());
    for (const std::string_view word : words)
        ((unsent_ += std::format("${}\r\n", word.size())) += word) += "\r\n";
}

/// If the call would have blocked, waits until it will not.
void RedisConnection::check(CURLcode code, bool sending) const {
    if (code == CURLE_OK) return;
    if (code != CURLE_AGAIN) throw Disconnected(curl_easy_strerror(code));
    curl_socket_t socket = CURL_SOCKET_BAD;
    curl_easy_getinfo(curl_.get(), CURLINFO_ACTIVESOCKET, &socket);
    os::wait_for_socket(static_cast<uintptr_t>(socket),
                        sending ? os::ReadyTo::write : os::ReadyTo::read);
}

void RedisConnection::send(const std::function<void(uint64_t bytes)>& moved) {
    const std::string bytes = std::exchange(unsent_, "");
    for (std::string_view left = bytes; !left.empty();) {
        size_t sent = 0;
        check(curl_easy_send(curl_.get(), left.data(), left.size(), &sent), /*sending=*/true);
        left.remove_prefix(sent);
        if (!left.empty()) moved(sent);
    }
}

RedisConnection::Reply RedisConnection::receive(
    const std::function<void(std::string_view so_far)>& arrived) {
    for (std::array<char, 65536> buffer;;) {
        void* reply = nullptr;
        if (redisReaderGetReply(reader_.get(), &reply) != REDIS_OK)
            throw std::runtime_error(reader_->errstr);
        if (reply != nullptr) return {static_cast<redisReply*>(reply), freeReplyObject};

        // Of a bulk string, hiredis keeps "LENGTH\r\n" and the bytes unread until it has them all.
        const std::string_view unread =
            std::string_view(reader_->buf, reader_->len).substr(reader_->pos);
        if (const size_t end = unread.substr(0, 24).find("\r\n");
            arrived && end != std::string_view::npos) {
            const std::string_view value = unread.substr(end + 2);
            arrived(value.substr(0, value.size() - value.ends_with('\r')));
        } else if (unread.size() > max_other_reply_size) {
            throw std::runtime_error("its answer does not end");
        }

        size_t size = 0;
        const CURLcode code = curl_easy_recv(curl_.get(), buffer.data(), buffer.size(), &size);
        if (code == CURLE_OK && size == 0) throw Disconnected("it closed the connection");
        check(code, /*sending=*/false);
        redisReaderFeed(reader_.get(), buffer.data(), size);
    }
}

}  // namespace clcache::courier
