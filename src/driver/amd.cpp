#include "driver/behaviour.hpp"

namespace clcache::driver {
namespace {

class Amd final : public Behaviour {
    /// Up to ROCm 6.0, the driver marks the kernels of OpenCL C 1.x as uniform while it compiles
    /// their source, and does not read that back from a binary. Without the mark, it may choose a
    /// local size that does not divide the global size. A link never sets the mark by itself.
    /// The driver takes the option only with OpenCL C 2.0, which means nothing else to a binary.
    std::string_view load_options(const BuildKind& kind) const override {
        return kind.separate || kind.non_uniform_groups
                   ? ""
                   : " -cl-std=CL2.0 -cl-uniform-work-group-size";
    }
};

}  // namespace

const Behaviour& amd_behaviour() {
    static constexpr Amd behaviour;
    return behaviour;
}

}  // namespace clcache::driver
