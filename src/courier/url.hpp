#pragma once

#include <string>
#include <string_view>

namespace clcache::courier {

std::string percent_decoded(std::string_view text);
std::string percent_encoded(std::string_view text);

/// Decoded. A part that is not there is empty.
struct Credentials {
    std::string user;
    std::string password;
    explicit Credentials(std::string_view text);
};

struct Place {
    std::string host;
    std::string port;
    std::string path;
    /// Throws if it is not HOST[:PORT][/PATH].
    explicit Place(const std::string& text);
};

}  // namespace clcache::courier
