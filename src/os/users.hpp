// Users, and their rights to files.
#pragma once

#include "os/file.hpp"

namespace clcache::os {

struct User {
    static User current();
    static User owner_of(const Security& file) { return {file.owner}; }

    bool is_administrator() const;
    /// Tells this user from the others of a host, as part of a file's name.
    std::string tag() const;
    bool operator==(const User&) const = default;
    UserId id;
};

/// Whether the process has rights that its caller lacks, so that its environment is not to be
/// trusted.
bool is_privileged();

/// Whether anyone but its owner and the administrator can write the file or folder.
bool others_can_write(const fs::path& path, const Security& security);

/// Whether creating this path would leave the administrator's file in an ordinary user's folder, as
/// a run under sudo can. That user could then neither use nor remove it.
bool would_intrude(const fs::path& path);

// These are empty if the user has no home folder.
fs::path home_folder();
fs::path user_cache_folder();
fs::path user_config_folder();

}  // namespace clcache::os
