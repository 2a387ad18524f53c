#include "os/installation.hpp"

#include "os/module.hpp"

namespace clcache::os {
namespace {

fs::path find_program() {
    std::error_code unreachable;
    const fs::path self =
        fs::canonical(module_path(reinterpret_cast<const void*>(&find_program)), unreachable);
    if (unreachable) return {};
    const bool is_program = self == fs::read_symlink("/proc/self/exe", unreachable);
    return fs::canonical(self.parent_path() / (is_program ? "." : CLCACHE_LIB_TO_BIN) / "clcache",
                         unreachable);
}

}  // namespace

const fs::path& installed_program() {
    static const auto* const program = new fs::path(find_program());  // it is used at exit
    return *program;
}

const char* system_certificates() {
    for (const char* file : {"/etc/ssl/certs/ca-certificates.crt",                 // Debian, Arch
                             "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",  // Red Hat
                             "/etc/ssl/ca-bundle.pem"}) {                          // SUSE
        if (os::status(file)) return file;
    }
    return nullptr;
}

}  // namespace clcache::os
