// GET and PUT through libcurl, on one connection that is kept open.
#pragma once

#include <curl/curl.h>

#include "courier/server.hpp"

namespace clcache::courier {

class Web {
public:
    explicit Web(const Watcher& watcher);

    void set(CURLoption option, auto value) { check(curl_easy_setopt(curl_.get(), option, value)); }

    struct HttpRequest {
        std::string url;
        std::vector<std::string> headers;
        std::optional<std::string_view> upload;  ///< makes it a PUT
        bool is_value = true;                    ///< for the watcher
    };
    struct Response {
        long status = 0;
        std::string body;

        bool ok() const { return status >= 200 && status < 300; }
        /// Throws the Failure that the status stands for, with `detail` in its message.
        [[noreturn]] void fail(const std::string& detail = "") const;
    };
    /// Tries again where the server asks for that. Redirections are not followed.
    Response perform(const HttpRequest& request);

private:
    static void check(CURLcode code);
    Response perform_once(const HttpRequest& request);

    const Watcher& watcher_;
    std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> curl_;
};

}  // namespace clcache::courier
