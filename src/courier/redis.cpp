// redis://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE], for Redis and Valkey.
#include <hiredis.h>

#include "courier/server.hpp"
#include "courier/url.hpp"
#include "os/channel.hpp"
#include "util/text.hpp"

namespace clcache::courier {
namespace {

constexpr std::string_view prefix = "clcache:";
constexpr size_t max_value_size = size_t{512} << 20;  // the default proto-max-bulk-len
constexpr size_t max_other_reply_size = size_t{16} << 20;

using Reply = std::unique_ptr<redisReply, decltype(&freeReplyObject)>;
using Words = std::vector<std::string_view>;

struct Disconnected : std::runtime_error {
    using std::runtime_error::runtime_error;
};

std::string_view text_of(const redisReply& reply) {
    return reply.str != nullptr ? std::string_view(reply.str, reply.len) : "";
}

void expect(bool as_documented) {
    if (!as_documented) throw std::runtime_error("it does not answer as Redis does");
}

class Redis final : public Server {
public:
    Redis(const Address& address, const Watcher& watcher)
        : place_(address.place), credentials_(address.credentials), watcher_(watcher) {
        // redis://PASSWORD@HOST, as redis-cli takes it
        if (!has(address.credentials, ':')) std::swap(credentials_.user, credentials_.password);
    }

    std::optional<std::string> get(const std::string& name) override {
        const Reply reply = command({"GET", key_of(name)});
        if (reply->type == REDIS_REPLY_NIL) return std::nullopt;
        expect(reply->type == REDIS_REPLY_STRING);
        return std::string(text_of(*reply));
    }

    void put(const std::string& name, std::string_view value, Micros lifetime) override {
        expect(set(name, value, lifetime, /*only_new=*/false));
    }
    bool create(const std::string& name, std::string_view value, Micros lifetime) override {
        return set(name, value, lifetime, /*only_new=*/true);
    }
    void remove(const std::string& name) override { command({"DEL", key_of(name)}); }

    std::vector<Key> list() override {
        std::vector<Key> keys;
        std::string cursor = "0";
        do {
            const Reply reply = command({"SCAN", cursor, "MATCH", key_of("*"), "COUNT", "1000"});
            expect(reply->type == REDIS_REPLY_ARRAY && reply->elements == 2);
            cursor = text_of(*reply->element[0]);
            for (const redisReply* name :
                 std::span(reply->element[1]->element, reply->element[1]->elements)) {
                if (const std::optional<Key> key =
                        parse_digest(text_of(*name).substr(prefix.size())))
                    keys.push_back(*key);
            }
            watcher_.moved(1000);
        } while (cursor != "0");
        return keys;
    }

private:
    static std::string key_of(const std::string& name) { return std::string(prefix) + name; }

    bool set(const std::string& name, std::string_view value, Micros lifetime, bool only_new) {
        if (value.size() > max_value_size)
            throw Failure(ReplyCode::too_large, "Redis takes at most 512 MiB");
        const std::string key = key_of(name);
        const std::string millis = std::to_string(lifetime / 1ms);
        Words words = {"SET", key, value};
        if (lifetime >= 1ms) words.insert(words.end(), {"PX", millis});
        if (only_new) words.emplace_back("NX");
        const Reply reply = command(words);
        expect(reply->type == REDIS_REPLY_NIL || text_of(*reply) == "OK");
        return reply->type != REDIS_REPLY_NIL;
    }

    Reply command(const Words& words) {
        try {
            if (context_) return send(words);
        } catch (const Disconnected&) {  // a server with a `timeout` drops idle clients
        }
        connect();
        return send(words);
    }

    void connect() {
        context_.reset(redisConnectNonBlock(place_.host.c_str(),
                                            place_.port.empty() ? 6379 : std::stoi(place_.port)));
        if (!context_) throw std::bad_alloc();
        check(context_->err == 0 ? REDIS_OK : REDIS_ERR);
        if (!credentials_.user.empty()) {
            send({"AUTH", credentials_.user, credentials_.password});
        } else if (!credentials_.password.empty()) {
            send({"AUTH", credentials_.password});
        }
        if (place_.path.size() > 1) send({"SELECT", place_.path.substr(1)});
    }

    void check(int result) const {
        if (result != REDIS_OK) throw Disconnected(context_->errstr);
    }

    /// Step by step, so that a long transfer shows its progress.
    Reply send(const Words& words) {
        std::vector<const char*> starts;
        std::vector<size_t> sizes;
        for (const std::string_view word : words) {
            starts.push_back(word.data());
            sizes.push_back(word.size());
        }
        check(redisAppendCommandArgv(context_.get(), static_cast<int>(words.size()), starts.data(),
                                     sizes.data()));
        for (int done = 0; done == 0;) {
            const size_t before = sdslen(context_->obuf);
            os::wait_for_socket(static_cast<uintptr_t>(context_->fd), os::ReadyTo::write);
            check(redisBufferWrite(context_.get(), &done));
            if (done == 0) watcher_.moved(before - sdslen(context_->obuf));
        }
        void* raw = nullptr;
        while (raw == nullptr) {
            report_arrivals(words[0] == "GET");
            os::wait_for_socket(static_cast<uintptr_t>(context_->fd), os::ReadyTo::read);
            check(redisBufferRead(context_.get()));
            check(redisGetReplyFromReader(context_.get(), &raw));
        }
        Reply reply(static_cast<redisReply*>(raw), freeReplyObject);
        if (reply->type == REDIS_REPLY_ERROR) fail(words[0], std::string(text_of(*reply)));
        return reply;
    }

    /// Of a bulk string, hiredis keeps "LENGTH\r\n" and the bytes unread until it has them all.
    void report_arrivals(bool is_value) const {
        const redisReader& reader = *context_->reader;
        const std::string_view unread = std::string_view(reader.buf, reader.len).substr(reader.pos);
        const size_t end = unread.substr(0, 24).find("\r\n");
        if (!is_value || end == std::string_view::npos)
            return expect(unread.size() < max_other_reply_size);
        const std::string_view value = unread.substr(end + 2);
        watcher_.received(value.substr(0, value.size() - value.ends_with('\r')));
    }

    [[noreturn]] static void fail(std::string_view verb, const std::string& error) {
        const std::string code = error.substr(0, error.find(' '));
        if (error.starts_with("ERR max number of clients"))
            throw std::runtime_error("it has too many clients");
        // An error can quote the command, and so the password.
        if (verb == "AUTH")
            throw Failure(ReplyCode::refused, "it refused the user name or password");
        if (matches_any("NOAUTH NOPERM READONLY DENIED", code))
            throw Failure(ReplyCode::refused, "it refused access (" + code + ')');
        if (code == "WRONGTYPE")
            throw Failure(ReplyCode::rejected, "what it holds is not clcache's");
        throw std::runtime_error(code == "OOM"
                                     ? "it is full: give it a maxmemory-policy such as allkeys-lru"
                                     : error.substr(0, 120));
    }

    Place place_;
    Credentials credentials_;
    const Watcher& watcher_;
    std::unique_ptr<redisContext, decltype(&redisFree)> context_{nullptr, redisFree};
};

}  // namespace

std::unique_ptr<Server> open_redis(const Address& address, const Watcher& watcher) {
    return std::make_unique<Redis>(address, watcher);
}

}  // namespace clcache::courier
