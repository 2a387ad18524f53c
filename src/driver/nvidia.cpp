#include "driver/nvidia.hpp"

#include <charconv>
#include <map>

#include "os/module.hpp"
#include "util/text.hpp"

namespace clcache::driver::nvidia {
namespace {

// From cuda.h, which a machine with only the driver lacks.
constexpr int attribute_compute_mode = 20;
constexpr int attribute_pci_bus = 33;
constexpr int attribute_pci_domain = 50;
constexpr int jit_max_registers = 0;
constexpr int jit_optimization_level = 7;
constexpr int jit_input_ptx = 1;
// From cl_nv_device_attribute_query.
constexpr cl_device_info device_pci_bus = 0x4008;
constexpr cl_device_info device_pci_domain = 0x400a;

template <class... Arguments>
void cuda(const char* name, Arguments... arguments) {
    const auto function = reinterpret_cast<int (*)(Arguments...)>(os::load_symbol("libcuda.so.1", name));
    if (const int status = function(arguments...); status != 0) throw cl::Error(status, name);
}

int attribute(int gpu, int name) {
    int value = 0;
    cuda("cuDeviceGetAttribute", &value, name, gpu);
    return value;
}

int find_gpu(cl_device_id device) {
    cuda("cuInit", 0U);
    int count = 0;
    cuda("cuDeviceGetCount", &count);
    for (int ordinal = 0; ordinal < count; ++ordinal) {
        int gpu = 0;
        cuda("cuDeviceGet", &gpu, ordinal);
        if (attribute(gpu, attribute_pci_bus) == cl::info(device, device_pci_bus).as<int>() &&
            attribute(gpu, attribute_pci_domain) == cl::info(device, device_pci_domain).as<int>()) {
            return gpu;
        }
    }
    throw std::runtime_error("libcuda does not list this GPU");
}

/// The options that act on PTX, as libcuda takes them. Empty if one may act in an unknown way.
std::optional<std::map<int, uintptr_t>> jit_options(std::string_view options) {
    std::map<int, uintptr_t> jit;
    for (const std::string& word : split(options, " \t\n\r")) {
        const std::string_view name = std::string_view(word).substr(0, word.find('='));
        if (name == "-cl-nv-maxrregcount" || name == "-cl-nv-opt-level") {
            uintptr_t& value = jit[name == "-cl-nv-opt-level" ? jit_optimization_level : jit_max_registers];
            const char* end = word.data() + word.size();
            if (name.size() == word.size() || std::from_chars(&word[name.size() + 1], end, value).ptr != end) {
                return std::nullopt;
            }
        } else if (listed("-cl-nv-* -nv-* -g* -O* -cl-opt-disable", word) && word != "-cl-nv-verbose") {
            return std::nullopt;
        }
    }
    return jit;
}

}  // namespace

bool is_exclusive(cl_device_id device) {
    return attribute(find_gpu(device), attribute_compute_mode) != 0;
}

std::optional<std::string> make_native(cl_device_id device, const std::string& ptx, std::string_view options) {
    const auto jit = jit_options(options);
    if (!jit || !contains(ptx, ".entry")) return std::nullopt;
    std::vector<int> names;
    std::vector<uintptr_t> values;
    for (const auto& [name, value] : *jit) {
        names.push_back(name);
        values.push_back(value);
    }

    // A job has a process of its own, whose end releases all of this.
    void* context = nullptr;
    cuda("cuDevicePrimaryCtxRetain", &context, find_gpu(device));
    cuda("cuCtxSetCurrent", context);
    void* link = nullptr;
    cuda("cuLinkCreate_v2", cl::count(names), names.data(), values.data(), &link);
    cuda("cuLinkAddData_v2", link, jit_input_ptx, ptx.c_str(), std::strlen(ptx.c_str()) + 1, "program",
         cl::count(names), names.data(), values.data());
    const char* cubin = nullptr;
    size_t size = 0;
    cuda("cuLinkComplete", link, &cubin, &size);
    return std::string(cubin, size);
}

}  // namespace clcache::driver::nvidia
