#include "courier/url.hpp"

#include <curl/curl.h>

#include <memory>
#include <stdexcept>

namespace clcache::courier {

using CurlText = std::unique_ptr<char, decltype(&curl_free)>;

std::string percent_decoded(std::string_view text) {
    if (text.empty()) return "";  // libcurl takes a length of 0 for a terminated string
    int size = 0;
    const CurlText decoded(
        curl_easy_unescape(nullptr, text.data(), static_cast<int>(text.size()), &size), curl_free);
    if (!decoded) throw std::bad_alloc();
    return {decoded.get(), static_cast<size_t>(size)};
}

std::string percent_encoded(std::string_view text) {
    const CurlText encoded(curl_easy_escape(nullptr, std::string(text).c_str(), 0), curl_free);
    if (!encoded) throw std::bad_alloc();
    return encoded.get();
}

Credentials::Credentials(std::string_view text)
    : user(percent_decoded(text.substr(0, text.find(':')))) {
    if (const size_t colon = text.find(':'); colon != std::string_view::npos)
        password = percent_decoded(text.substr(colon + 1));
}

Place::Place(const std::string& text) {
    const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> url(curl_url(), curl_url_cleanup);
    if (curl_url_set(url.get(), CURLUPART_URL, ("http://" + text).c_str(), 0) != CURLUE_OK)
        throw std::runtime_error("its address is not of the form HOST:PORT/PATH");
    const auto part = [&](CURLUPart which) {
        char* found = nullptr;
        curl_url_get(url.get(), which, &found, 0);
        const CurlText owned(found, curl_free);
        return std::string(found != nullptr ? found : "");
    };
    host = part(CURLUPART_HOST);
    port = part(CURLUPART_PORT);
    path = part(CURLUPART_PATH);
}

}  // namespace clcache::courier
