#include "courier/curl.hpp"

#include <stdexcept>

#include "os/installation.hpp"
#include "os/process.hpp"

namespace clcache::courier {

void Curl::check(CURLcode code) {
    if (code != CURLE_OK) throw std::runtime_error(curl_easy_strerror(code));
}

Curl::Curl() : Curl(curl_easy_init()) {
    set(CURLOPT_NOSIGNAL, 1L);
    // Schannel would refuse a private authority that publishes no list of revoked certificates.
    if (os::is_windows) set(CURLOPT_SSL_OPTIONS, long{CURLSSLOPT_REVOKE_BEST_EFFORT});
    // The curl program reads these, but not its library. Schannel takes no folder.
    const std::string file = os::first_variable("CURL_CA_BUNDLE SSL_CERT_FILE");
    const std::string folder = os::variable("SSL_CERT_DIR");
    if (!file.empty()) set(CURLOPT_CAINFO, file.c_str());
    if (!folder.empty() && !os::is_windows) set(CURLOPT_CAPATH, folder.c_str());
#if CURL_AT_LEAST_VERSION(7, 87, 0)
    // A system's file and folder hold the same authorities. Given both, libcurl would parse the
    // file again for each connection.
    char* system_file = nullptr;
    curl_easy_getinfo(get(), CURLINFO_CAINFO, &system_file);
    if (file.empty() && folder.empty() && system_file != nullptr) set(CURLOPT_CAPATH, nullptr);
    // The libcurl in a release was not built for this system, and looks in the wrong place.
    if (file.empty() && system_file != nullptr && !os::status(system_file))
        set(CURLOPT_CAINFO, os::system_certificates());
#endif
}

}  // namespace clcache::courier
