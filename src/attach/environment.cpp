#include "attach/environment.hpp"

#include <fmt/format.h>

#include "attach/attach.h"
#include "engine/event.hpp"
#include "os/installation.hpp"
#include "util/text.hpp"

namespace clcache {
namespace {

std::string installed(const fs::path& relative) {
    const fs::path path = os::installed_file(relative);
    if (has(path.native(), ':'))
        throw std::runtime_error(path.native() + " has a colon in its path");
    return path;
}

/// The items of a variable's list, less any that an outer `clcache run` put there.
std::vector<std::string> others_in(const char* variable, std::string_view ours) {
    std::vector<std::string> items = split(os::variable(variable), ":");
    std::erase_if(items, [&](const std::string& item) { return item.ends_with(ours); });
    return items;
}

}  // namespace

os::Environment attaching_environment(const Settings& settings, const fs::path& channel) {
    os::Environment environment = os::environment();
    const auto set = [&](std::string_view name, const std::vector<std::string>& items) {
        std::erase_if(environment,
                      [&](const std::string& variable) { return os::name_of(variable) == name; });
        environment.push_back(fmt::format("{}={}", name, fmt::join(items, ":")));
    };

    std::vector<std::string> layers = others_in("OPENCL_LAYERS", os::layer_file);
    layers.push_back(installed(os::layer_file));  // the last is called first
    set("OPENCL_LAYERS", layers);

    std::vector<std::string> auditors = others_in("LD_AUDIT", CLCACHE_AUDIT_FILE);
    auditors.insert(auditors.begin(), installed("clcache/" CLCACHE_AUDIT_FILE));
    set("LD_AUDIT", auditors);

    // glibc's own 512 bytes stay free for later dlopens. A value of the user's comes later and
    // wins.
    const std::string spare =
        fmt::format("glibc.rtld.optional_static_tls={}", 512 + CLCACHE_SPARE_TLS);
    std::vector<std::string> tunables = others_in("GLIBC_TUNABLES", spare);
    tunables.insert(tunables.begin(), spare);
    set("GLIBC_TUNABLES", tunables);

    // A relative path means the same after the program has changed its folder.
    if (!os::variable("CLCACHE_DIR").empty()) set("CLCACHE_DIR", {settings.dir});
    if (!os::variable("CLCACHE_REMOTE_SECRET_FILE").empty())
        set("CLCACHE_REMOTE_SECRET_FILE", {settings.remote.secret_file});
    set(run_channel::variable, {channel});
    return environment;
}

}  // namespace clcache
