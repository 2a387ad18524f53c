// A libcurl handle that trusts the certificates which the user's variables name.
#pragma once

#include <curl/curl.h>

#include <memory>

namespace clcache::courier {

class Curl {
public:
    Curl();
    /// One with the same options.
    Curl duplicate() const { return Curl(curl_easy_duphandle(get())); }

    CURL* get() const { return handle_.get(); }
    void set(CURLoption option, auto value) const { check(curl_easy_setopt(get(), option, value)); }
    static void check(CURLcode code);

private:
    explicit Curl(CURL* handle) : handle_(handle, curl_easy_cleanup) {}

    std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> handle_;
};

}  // namespace clcache::courier
