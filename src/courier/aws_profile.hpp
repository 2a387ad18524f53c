// The settings and credentials that AWS's own tools would use: from variables, and otherwise from
// the profile that AWS_PROFILE names in ~/.aws/config and ~/.aws/credentials.
#pragma once

#include <functional>
#include <map>
#include <string>

namespace clcache::courier {

/// All empty for anonymous access.
struct AwsCredentials {
    std::string key_id;
    std::string secret_key;
    std::string session_token;
};

/// What these throw never quotes a credential.
class AwsProfile {
public:
    AwsProfile();

    /// The first of the variables that has a value, or else the profile's setting.
    std::string setting(std::string_view variables, const std::string& name) const;
    /// Empty for Amazon's own.
    std::string endpoint() const;
    /// Calls `waiting` now and then while a credential_process runs.
    AwsCredentials credentials(const std::function<void()>& waiting) const;

    /// A setting that is nested under another has both names, as in "s3.endpoint_url".
    using Section = std::map<std::string, std::string>;

private:
    std::string name_;
    bool exists_ = false;
    Section config_;  ///< the profile's section in each of the two files
    Section credentials_;
    Section services_;  ///< the section that the profile names for its endpoints
};

}  // namespace clcache::courier
