#ifdef _WIN32
#include <intrin.h>
#elif defined(__x86_64__) || defined(__i386__)
#include <cpuid.h>
#else
#include <sys/auxv.h>
#endif

#include "os/process.hpp"
#include "util/archive.hpp"

namespace clcache::os {

std::string cpu_features() {
#if defined(__x86_64__) || defined(__i386__) || defined(_M_X64)
    // CPUID traps in a virtual machine, so ask for few leaves.
    const auto leaf = [](unsigned number, unsigned sub) {
        std::array<unsigned, 4> r{};
#ifdef _WIN32
        __cpuidex(reinterpret_cast<int*>(r.data()), static_cast<int>(number),
                  static_cast<int>(sub));
#else
        __cpuid_count(number, sub, r[0], r[1], r[2], r[3]);
#endif
        return r;
    };
    const auto vendor = leaf(0, 0);
    const auto basic = leaf(1, 0);  // its EBX names the core that we happen to run on
    const auto extended = leaf(0x80000001, 0);
    Writer out;
    out(vendor[1], basic[0], basic[2], basic[3], extended[2], extended[3]);
    if (vendor[0] >= 7) {
        const auto first = leaf(7, 0);
        const auto second = leaf(7, 1);
        // EDX also reports speculation mitigations, which change with microcode and hypervisor.
        constexpr unsigned instruction_sets = 0x03c1412c;
        out(first[1], first[2], first[3] & instruction_sets, second[0], second[3]);
    }
    return out.bytes;
#else
    std::string buffer(1024, '\0');
    const auto model = File::open("/sys/devices/system/cpu/cpu0/regs/identification/midr_el1");
    return encode(getauxval(AT_HWCAP), getauxval(AT_HWCAP2), model ? model->read(0, buffer) : "");
#endif
}

}  // namespace clcache::os
