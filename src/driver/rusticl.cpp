#include <charconv>

#include "driver/behaviour.hpp"

namespace clcache::driver {
namespace {

class Rusticl final : public Behaviour {
    /// After Mesa 25.0, the driver compiles a loaded object as if it were an executable.
    std::string_view binary_loses(const BuildKind& kind, std::string_view version) const override {
        std::pair<int, int> mesa;
        const char* end = version.data() + version.size();
        const char* dot = std::from_chars(version.data(), end, mesa.first).ptr;
        const bool objects_load = dot != end && *dot == '.' &&
                                  std::from_chars(dot + 1, end, mesa.second).ec == std::errc() &&
                                  mesa <= std::pair(25, 0);
        return kind.separate && !objects_load ? "the difference between objects and executables"
                                              : "";
    }
};

}  // namespace

const Behaviour& rusticl_behaviour() {
    static constexpr Rusticl behaviour;
    return behaviour;
}

}  // namespace clcache::driver
