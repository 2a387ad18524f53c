#include "os/installation.hpp"

namespace clcache::os {

fs::path installed_file(const fs::path& relative) {
    if (installed_program().empty())
        throw std::runtime_error("the clcache program is not installed beside this one");
    fs::path path = installed_program().parent_path();
    if (is_windows) {
        path /= relative;  // all files lie beside the program
    } else {
        path = (path / CLCACHE_BIN_TO_LIB / relative).lexically_normal();
    }
    if (!os::status(path)) throw std::runtime_error(path.string() + " is missing");
    return path;
}

}  // namespace clcache::os
