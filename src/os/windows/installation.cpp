#include "os/installation.hpp"

#include "os/module.hpp"

namespace clcache::os {
namespace {

fs::path find_program() try {
    const fs::path program =
        module_path(reinterpret_cast<const void*>(&find_program)).replace_filename("clcache.exe");
    return os::status(program) ? program : fs::path();
} catch (const std::system_error&) {
    return {};
}

}  // namespace

const fs::path& installed_program() {
    static const auto* const program = new fs::path(find_program());  // it is used at exit
    return *program;
}

const char* system_certificates() {
    return nullptr;  // Schannel has them
}

}  // namespace clcache::os
