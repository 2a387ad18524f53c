#include "attach/environment.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gnu/libc-version.h>

#include <cstring>

#include "attach/loader.hpp"
#include "engine/event.hpp"
#include "os/installation.hpp"
#include "os/module.hpp"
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

std::vector<std::string> layers() {
    std::vector<std::string> all = others_in("OPENCL_LAYERS", os::layer_file);
    all.push_back(installed(os::layer_file));  // the last is called first
    return all;
}

}  // namespace

bool needs_shim() {
    const fs::path loader = real_loader();
    return has_shim && !loader.empty() && !runs_layers(loader);
}

bool can_audit() {
    // Before 2.35, any auditor slows down all calls between libraries, and on AArch64 their
    // registers are not all kept: see the NEWS of that version of glibc.
    return has_shim && strverscmp(gnu_get_libc_version(), "2.35") >= 0;
}

os::Environment session_variables() {
    os::Environment variables = {"OPENCL_LAYERS=" + join(layers(), ":")};
    if (!needs_shim()) return variables;
    // An empty item stands for the working folder, so the user's list is kept as it is.
    const std::string ours = installed("clcache/loader");
    std::string others = ':' + os::variable("LD_LIBRARY_PATH") + ':';
    if (others == "::") others = ":";
    for (size_t at = 0; (at = others.find(':' + ours + ':')) != std::string::npos;)
        others.erase(at, ours.size() + 1);
    others.pop_back();
    variables.push_back("LD_LIBRARY_PATH=" + ours + others);
    return variables;
}

bool is_on_for_session() {
    const auto is_ours = [](const std::string& layer) {
        return layer.ends_with(os::layer_file) && fs::exists(layer);
    };
    const fs::path loader = os::find_library(os::loader_file);
    return std::ranges::any_of(split(os::variable("OPENCL_LAYERS"), ":"), is_ours) &&
           (loader.empty() || runs_layers(loader));
}

os::Environment attaching_environment(const Settings& settings, const fs::path& channel) {
    os::Environment environment = os::environment();
    const auto set = [&](std::string_view name, const std::vector<std::string>& items) {
        std::erase_if(environment,
                      [&](const std::string& variable) { return os::name_of(variable) == name; });
        environment.push_back(fmt::format("{}={}", name, fmt::join(items, ":")));
    };

    if (can_audit()) {
        set("OPENCL_LAYERS", layers());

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
    } else {
        for (const std::string& variable : session_variables())
            set(os::name_of(variable), {variable.substr(variable.find('=') + 1)});
    }

    // A relative path means the same after the program has changed its folder.
    if (!os::variable("CLCACHE_DIR").empty()) set("CLCACHE_DIR", {settings.dir});
    if (!os::variable("CLCACHE_REMOTE_SECRET_FILE").empty())
        set("CLCACHE_REMOTE_SECRET_FILE", {settings.remote.secret_file});
    set(run_channel::variable, {channel});
    return environment;
}

}  // namespace clcache
