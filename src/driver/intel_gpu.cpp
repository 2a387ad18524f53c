#include "driver/behaviour.hpp"

namespace clcache::driver {
namespace {

class IntelGpu final : public Behaviour {
    /// The driver keeps two things beside a compiled object and not in its binary, and reads them
    /// at the link. A link whose inputs went uncached goes uncached too.
    std::string_view binary_loses(const BuildKind& kind, std::string_view) const override {
        if (!kind.separate) return {};
        // An application may even set the constants between the compile and the link.
        if (kind.il) return "the specialization constants of a compiled object";
        if (kind.non_uniform_groups) return "the support for non-uniform work-groups in a link";
        return {};
    }
};

}  // namespace

const Behaviour& intel_gpu_behaviour() {
    static constexpr IntelGpu behaviour;
    return behaviour;
}

}  // namespace clcache::driver
