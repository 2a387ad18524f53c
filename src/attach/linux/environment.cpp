#include "attach/environment.hpp"

#include <gnu/libc-version.h>

#include <cstring>
#include <format>

#include "attach/linux/shim.hpp"
#include "attach/loader.hpp"
#include "os/installation.hpp"
#include "util/text.hpp"

namespace clcache {
namespace {

std::string installed(const fs::path& relative) {
    return listable_path(os::installed_file(relative));
}

/// Before 2.35, any auditor slows down all calls between libraries, and on AArch64 their registers
/// are not all kept: see the NEWS of that version of glibc.
bool can_audit() {
    return has_shim && strverscmp(gnu_get_libc_version(), "2.35") >= 0;
}

}  // namespace

bool needs_shim() {
    const fs::path loader = real_loader();
    return has_shim && !loader.empty() && !runs_layers(loader);
}

os::Environment session_variables() {
    os::Environment variables = {layers_variable(os::installed_file(os::layer_file))};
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

os::Environment program_variables() {
    if (!can_audit()) return session_variables();
    const std::string layers = layers_variable(os::installed_file(os::layer_file));
    std::vector<std::string> auditors = others_in("LD_AUDIT", CLCACHE_AUDIT_FILE);
    auditors.insert(auditors.begin(), installed("clcache/" CLCACHE_AUDIT_FILE));
    // glibc's own 512 bytes stay free for later dlopens. A value of the user's comes later and
    // wins.
    const std::string spare =
        std::format("glibc.rtld.optional_static_tls={}", 512 + CLCACHE_SPARE_TLS);
    std::vector<std::string> tunables = others_in("GLIBC_TUNABLES", spare);
    tunables.insert(tunables.begin(), spare);
    return {layers, "LD_AUDIT=" + join(auditors, ":"), "GLIBC_TUNABLES=" + join(tunables, ":")};
}

bool is_registered() {
    return false;
}

std::string describe_loader() {
    program_variables();  // which throws if a file is missing
    const fs::path loader = real_loader();
    if (!has_shim && !loader.empty() && !runs_layers(loader))
        throw std::runtime_error(obstacle_to_attaching());
    const std::string text =
        loader.empty() ? "the system has none, so programs must bring their own"
        : runs_layers(loader)
            ? loader.string() + " supports layers"
            : loader.string() + " ignores layers, so clcache puts a shim in front of it";
    if (!has_shim)
        return text +
               ". clcache has no shim for this processor, so only loaders that run layers are "
               "served";
    return can_audit()
               ? text
               : text +
                     ". A glibc before 2.35 cannot audit a program safely, so `clcache run` "
                     "misses a loader that ignores layers if the program finds it by a path of its "
                     "own";
}

std::string obstacle_to_attaching() {
    const fs::path loader = has_shim ? fs::path() : real_loader();
    return loader.empty() || runs_layers(loader)
               ? ""
               : loader.string() +
                     " ignores layers: use a loader that runs them, such as ocl-icd 2.3";
}

}  // namespace clcache
