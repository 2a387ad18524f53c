// http(s)://[USER:PASSWORD@]HOST/PATH, for any server that takes GET and PUT.
#include "courier/url.hpp"
#include "courier/web.hpp"

namespace clcache::courier {
namespace {

class Http final : public Server {
public:
    Http(const Address& address, const std::string& token, const Watcher& watcher)
        : base_(address.scheme + "://" + address.place + '/'), web_(watcher) {
        if (!token.empty()) {
            web_.set(CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
            web_.set(CURLOPT_XOAUTH2_BEARER, token.c_str());
        } else if (!address.credentials.empty()) {
            const Credentials credentials(address.credentials);
            web_.set(CURLOPT_USERNAME, credentials.user.c_str());
            web_.set(CURLOPT_PASSWORD, credentials.password.c_str());
        }
    }

    std::optional<std::string> get(const std::string& name) override {
        Web::Response response = web_.perform({base_ + name});
        if (response.status == 404 || response.status == 410) return std::nullopt;
        if (!response.ok()) response.fail();
        return std::move(response.body);
    }

    void put(const std::string& name, std::string_view value, Micros) override {
        const Web::Response response =
            web_.perform({base_ + name, {"Content-Type: application/octet-stream"}, value});
        if (!response.ok()) response.fail();
    }

private:
    std::string base_;
    Web web_;
};

}  // namespace

std::unique_ptr<Server> open_http(const Address& address, const std::string& token,
                                  const Watcher& watcher) {
    return std::make_unique<Http>(address, token, watcher);
}

}  // namespace clcache::courier
