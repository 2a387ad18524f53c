// redis(s)://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE], for Redis and Valkey.
#include "courier/redis_connection.hpp"
#include "courier/server.hpp"
#include "util/text.hpp"

namespace clcache::courier {
namespace {

constexpr std::string_view prefix = "clcache:";
constexpr size_t max_value_size = size_t{512} << 20;  // the default proto-max-bulk-len

std::string_view text_of(const redisReply& reply) {
    return reply.str != nullptr ? std::string_view(reply.str, reply.len) : "";
}

void expect(bool as_documented) {
    if (!as_documented) throw std::runtime_error("it does not answer as Redis does");
}

/// Throws if the reply to that command is an error.
void check(std::string_view command, const redisReply& reply) {
    if (reply.type != REDIS_REPLY_ERROR) return;
    const std::string error(text_of(reply));
    const std::string code = error.substr(0, error.find(' '));
    if (error.starts_with("ERR max number of clients"))
        throw std::runtime_error("it has too many clients");
    // An error can quote the command, and so the password.
    if (command == "AUTH")
        throw Failure(ReplyCode::refused, "it refused the user name or password");
    if (matches_any("NOAUTH NOPERM READONLY DENIED", code))
        throw Failure(ReplyCode::refused, "it refused access (" + code + ')');
    if (code == "WRONGTYPE") throw Failure(ReplyCode::rejected, "what it holds is not clcache's");
    throw std::runtime_error(code == "OOM"
                                 ? "it is full: give it a maxmemory-policy such as allkeys-lru"
                                 : error.substr(0, 120));
}

class Redis final : public Server {
public:
    explicit Redis(const Address& address)
        : place_(address.place),
          transport_(address.scheme == "rediss" ? RedisConnection::Transport::tls
                                                : RedisConnection::Transport::plain),
          credentials_(address.credentials) {
        // redis://PASSWORD@HOST, as redis-cli takes it
        if (!address.credentials.contains(':')) std::swap(credentials_.user, credentials_.password);
    }

    void carry_out(std::span<Operation> operations) override {
        for (Operation& operation : operations) {
            if (operation.value.size() > max_value_size)
                operation.end(ReplyCode::too_large, "Redis takes at most 512 MiB");
        }
        while (std::ranges::any_of(operations, &Operation::is_open)) {
            const bool was_connected = connection_.has_value();
            try {
                pipeline(operations);
            } catch (const RedisConnection::Disconnected&) {
                if (!was_connected) throw;
                connection_.reset();  // a server with a `timeout` drops idle clients
            }
        }
    }

private:
    /// Returns early, with no connection, if it had to leave the server in the middle of an answer.
    void pipeline(std::span<Operation> operations) {
        std::vector<std::string_view> login = connection_ ? decltype(login)() : connect();
        const auto send = [&] {
            connection_->send([&](uint64_t bytes) { operations[0].moved(bytes); });
            for (const std::string_view command : std::exchange(login, {}))
                check(command, *connection_->receive());
        };
        // Were the login to fail, what follows it would run as another user or in another database.
        if (std::ranges::count(operations, Verb::put, &Operation::verb) > 0) send();
        for (const Operation& operation : operations) {
            if (operation.is_open() && operation.verb != Verb::list) queue(operation);
        }
        send();
        for (Operation& operation : operations) {
            if (!operation.is_open() || operation.verb == Verb::list) continue;
            try {
                const auto arrived = std::bind_front(&Operation::received, &operation);
                conclude(operation, *(operation.verb == Verb::get ? connection_->receive(arrived)
                                                                  : connection_->receive()));
            } catch (const Failure& forged) {
                operation.fail(forged);
                return connection_.reset();
            }
        }
        for (Operation& operation : operations) {
            if (operation.is_open()) list(operation);
        }
    }

    /// Returns the commands that it has queued.
    std::vector<std::string_view> connect() {
        connection_.emplace(place_, transport_);
        std::vector<std::string_view> commands;
        const auto queue = [&](const std::vector<std::string_view>& words) {
            connection_->queue(words);
            commands.push_back(words[0]);
        };
        if (!credentials_.user.empty()) {
            queue({"AUTH", credentials_.user, credentials_.password});
        } else if (!credentials_.password.empty()) {
            queue({"AUTH", credentials_.password});
        }
        if (place_.path.size() > 1) queue({"SELECT", place_.path.substr(1)});
        return commands;
    }

    void queue(const Operation& operation) {
        const std::string key = std::string(prefix) + operation.name;
        if (operation.value.empty())
            return connection_->queue({operation.verb == Verb::get ? "GET" : "DEL", key});
        const std::string millis = std::to_string(operation.lifetime / 1ms);
        std::vector<std::string_view> words = {"SET", key, operation.value};
        if (operation.lifetime >= 1ms) words.insert(words.end(), {"PX", millis});
        if (operation.verb == Verb::create) words.emplace_back("NX");
        connection_->queue(words);
    }

    static void conclude(Operation& operation, const redisReply& reply) {
        try {
            check("", reply);
        } catch (const std::exception& problem) {
            return operation.fail(problem);
        }
        if (reply.type == REDIS_REPLY_NIL && operation.verb != Verb::put)
            return operation.end(ReplyCode::nothing);
        if (operation.verb == Verb::get) {
            expect(reply.type == REDIS_REPLY_STRING);
            return operation.found(text_of(reply));
        }
        expect(operation.verb == Verb::remove || text_of(reply) == "OK");
        operation.end(ReplyCode::done);
    }

    void list(Operation& operation) {
        std::vector<Key> keys;
        std::string cursor = "0";
        do {
            connection_->queue(
                {"SCAN", cursor, "MATCH", std::string(prefix) + '*', "COUNT", "1000"});
            connection_->send([](uint64_t) {});
            const RedisConnection::Reply reply = connection_->receive();
            check("SCAN", *reply);
            expect(reply->type == REDIS_REPLY_ARRAY && reply->elements == 2);
            cursor = text_of(*reply->element[0]);
            for (const redisReply* name :
                 std::span(reply->element[1]->element, reply->element[1]->elements)) {
                if (const std::optional<Key> key =
                        parse_digest(text_of(*name).substr(prefix.size())))
                    keys.push_back(*key);
            }
            operation.moved(1000);
        } while (cursor != "0");
        operation.listed(keys);
    }

    Place place_;
    RedisConnection::Transport transport_;
    Credentials credentials_;
    std::optional<RedisConnection> connection_;
};

}  // namespace

std::unique_ptr<Server> open_redis(const Address& address) {
    return std::make_unique<Redis>(address);
}

}  // namespace clcache::courier
