// What HTTP servers and S3 have in common: GET, PUT and DELETE of names under one address, on many
// connections at once, which are kept open.
#pragma once

#include <functional>

#include "courier/curl.hpp"
#include "courier/server.hpp"

namespace clcache::courier {

class WebServer : public Server {
public:
    void carry_out(std::span<Operation> operations) override;

    struct HttpRequest {
        Operation* operation = nullptr;
        std::string url;
        std::vector<std::string> headers;
        /// For CURLOPT_AWS_SIGV4, which libcurl 7.88 leaves out when it duplicates a handle.
        std::string signing;
    };
    struct Response {
        long status = 0;
        std::string body;

        bool ok() const { return status >= 200 && status < 300; }
        /// Throws the Failure that the status stands for, with `detail` in its message.
        [[noreturn]] void fail(const std::string& detail = "") const;
    };

protected:
    virtual void add_headers(HttpRequest& request) const = 0;
    virtual bool is_absent(const Response& response) const = 0;
    [[noreturn]] virtual void fail(const Response& response) const { response.fail(); }
    virtual void list(Operation&) { throw std::logic_error("this kind of server has no list"); }

    /// Calls `answered` as each response comes. What that throws fails the request's operation.
    /// Tries again where the server asks for that. Redirections are not followed.
    void perform(std::vector<HttpRequest> requests,
                 const std::function<void(Operation&, Response&)>& answered);

    std::string base_url_;  ///< a name follows it
    Curl options_;          ///< each request starts with these

private:
    void conclude(Operation& operation, const Response& response) const;

    std::unique_ptr<CURLM, decltype(&curl_multi_cleanup)> connections_{curl_multi_init(),
                                                                       curl_multi_cleanup};
};

}  // namespace clcache::courier
