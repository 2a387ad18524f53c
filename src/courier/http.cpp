// http(s)://[USER:PASSWORD@]HOST/PATH, for any server that takes GET and PUT.
#include "courier/url.hpp"
#include "courier/web.hpp"

namespace clcache::courier {
namespace {

class Http final : public WebServer {
public:
    Http(const Address& address, const std::string& token) {
        base_url_ = address.scheme + "://" + address.place + '/';
        if (!token.empty()) {
            options_.set(CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
            options_.set(CURLOPT_XOAUTH2_BEARER, token.c_str());
        } else if (!address.credentials.empty()) {
            const Credentials credentials(address.credentials);
            options_.set(CURLOPT_USERNAME, credentials.user.c_str());
            options_.set(CURLOPT_PASSWORD, credentials.password.c_str());
        }
    }

private:
    void add_headers(HttpRequest& request) const override {
        if (!request.operation->value.empty())
            request.headers.emplace_back("Content-Type: application/octet-stream");
    }
    bool is_absent(const Response& response) const override {
        return response.status == 404 || response.status == 410;
    }
};

}  // namespace

std::unique_ptr<Server> open_http(const Address& address, const std::string& token) {
    return std::make_unique<Http>(address, token);
}

}  // namespace clcache::courier
