#include "os/shell.hpp"

#include <array>
#include <cstdio>

#ifdef _WIN32
#include "os/windows/win32.hpp"
#define pclose _pclose
#endif

namespace clcache::os {

std::optional<std::string> output_of_shell(const std::string& command, size_t limit) {
#ifdef _WIN32
    std::FILE* pipe = _wpopen(wide('"' + command + " <NUL\"").c_str(),
                              L"rb");  // cmd.exe takes the outer quotes off
#else
    std::FILE* pipe = popen(("exec </dev/null; " + command).c_str(), "re");
#endif
    if (pipe == nullptr) return std::nullopt;
    std::string output;
    std::array<char, 4096> buffer{};
    while (const size_t size = std::fread(buffer.data(), 1, buffer.size(), pipe)) {
        if (output.append(buffer.data(), size).size() > limit) break;
    }
    if (pclose(pipe) != 0 || output.size() > limit) return std::nullopt;
    return output;
}

}  // namespace clcache::os
