#include "os/users.hpp"

#include <grp.h>
#include <pwd.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cstring>
#include <memory>
#include <vector>

#include "os/process.hpp"

namespace clcache::os {
namespace {

/// Many systems give each user a group of the same name with no other member, and then a umask that
/// lets the group write. Root's group is never such a one: system accounts and containers use it.
bool is_private_group(uid_t user_id, gid_t group_id) {
    std::vector<char> user_text(size_t{16} << 10);
    std::vector<char> group_text(user_text.size());
    passwd user{};
    group members{};
    passwd* found_user = nullptr;
    group* found_group = nullptr;
    getpwuid_r(user_id, &user, user_text.data(), user_text.size(), &found_user);
    getgrgid_r(group_id, &members, group_text.data(), group_text.size(), &found_group);
    if (group_id == 0 || found_user == nullptr || found_group == nullptr ||
        user.pw_gid != group_id || std::strcmp(user.pw_name, members.gr_name) != 0)
        return false;
    for (char** name = members.gr_mem; *name != nullptr; ++name) {
        if (std::strcmp(*name, user.pw_name) != 0) return false;
    }
    // A group does not list the users whose primary group it is.
    const auto close = [](FILE* file) { std::fclose(file); };
    const std::unique_ptr<FILE, decltype(close)> users(std::fopen("/etc/passwd", "re"), close);
    while (users &&
           fgetpwent_r(users.get(), &user, user_text.data(), user_text.size(), &found_user) == 0) {
        if (user.pw_gid == group_id && user.pw_uid != user_id) return false;
    }
    return true;
}

/// The XDG specification says to ignore a relative value.
fs::path xdg_folder(const char* name, const char* under_home) {
    if (fs::path named = variable(name); named.is_absolute()) return named;
    return home_folder().is_absolute() ? home_folder() / under_home : fs::path();
}

}  // namespace

User User::current() {
    return {geteuid()};
}

bool User::is_administrator() const {
    return id == 0;
}

std::string User::tag() const {
    return std::to_string(id);
}

bool is_privileged() {
    return getauxval(AT_SECURE) != 0;
}

fs::path home_folder() {
    return variable("HOME");
}

fs::path user_cache_folder() {
    return xdg_folder("XDG_CACHE_HOME", ".cache");
}

fs::path user_config_folder() {
    return xdg_folder("XDG_CONFIG_HOME", ".config");
}

bool others_can_write(const fs::path& path, const Security& security) {
    if ((security.mode & S_IWOTH) != 0) return true;
    if ((security.mode & S_IWGRP) == 0) return false;
    // With an access control list, the group's bits stand for all the users that it names.
    return getxattr(path.c_str(), "system.posix_acl_access", nullptr, 0) > 0 ||
           !is_private_group(security.owner, security.group);
}

bool would_intrude(const fs::path& path) {
    if (geteuid() != 0 || os::status(path)) return false;
    for (fs::path folder = path; folder.has_relative_path();) {
        folder = folder.parent_path();
        if (const std::optional<Security> found = security_of(folder))
            return found->owner != 0 && (found->mode & S_IWOTH) == 0;
    }
    return false;
}

}  // namespace clcache::os
