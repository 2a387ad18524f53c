// The settings of the remote store.
#pragma once

#include "os/process.hpp"

namespace clcache {

/// SCHEME://[CREDENTIALS@]PLACE. The parts are still percent-encoded.
struct Address {
    std::string scheme;       ///< file, redis(s), http(s) or s3; empty if there is no remote
    std::string credentials;  ///< USER:PASSWORD
    std::string place;

    /// Throws BadInput, which never quotes the text.
    static Address parse(std::string_view text);
    /// With the credentials hidden.
    std::string shown() const;
    bool is_folder() const { return scheme == "file"; }
    bool is_redis() const { return scheme.starts_with("redis"); }
    /// Whether the server can say what it holds.
    bool has_listing() const { return !scheme.starts_with("http"); }

    static void fields(auto& self, auto& visit) {
        visit(self.scheme, self.credentials, self.place);
    }
};

struct RemoteSettings {
    Address address;
    std::string secret;
    fs::path secret_file;
    std::string token;
    bool readonly = false;
    Micros expiry{};

    bool is_set() const { return !address.scheme.empty(); }
    /// From the setting or else the file. Throws BadInput, which says how to make one.
    std::string read_secret() const;
};

/// The variables, other than clcache's own, that steer a connection: credentials, proxies and
/// certificates.
os::Environment network_environment(const Address& address);

/// Those that name an S3 endpoint, by precedence.
constexpr std::string_view s3_endpoint_variables = "AWS_ENDPOINT_URL_S3 AWS_ENDPOINT_URL";

}  // namespace clcache
