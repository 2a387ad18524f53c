#include "driver/nvidia.hpp"

#include "os/module.hpp"
#include "os/process.hpp"
#include "util/archive.hpp"
#include "util/text.hpp"

namespace clcache::driver::nvidia {
namespace {

// From cuda.h, which a machine with only the driver lacks.
constexpr int attribute_compute_mode = 20;
constexpr int attribute_pci_bus = 33;
constexpr int attribute_pci_domain = 50;
// From cl_nv_device_attribute_query.
constexpr cl_device_info device_pci_bus = 0x4008;
constexpr cl_device_info device_pci_domain = 0x400a;

template <class... Arguments>
void cuda(const char* name, Arguments... arguments) {
    const auto function =
        reinterpret_cast<int (*)(Arguments...)>(os::load_symbol("libcuda.so.1", name));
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

/// A cache file: a 32-bit version, the sizes of its key and its value, a hash, the key, the value.
/// The key holds the PTX and the compiler's options.
std::optional<std::string> value_for(std::string_view file, std::string_view ptx) {
    constexpr size_t header_size = 28;
    if (file.size() < header_size) return std::nullopt;
    uint64_t key_size = 0;
    uint64_t value_size = 0;
    Reader(file.substr(4))(key_size, value_size);
    file.remove_prefix(header_size);
    if (key_size > file.size() || value_size != file.size() - key_size) return std::nullopt;
    const std::string_view value = file.substr(key_size);
    if (!value.starts_with("\177ELF") || !contains(file.substr(0, key_size), ptx))
        return std::nullopt;
    return std::string(value);
}

}  // namespace

bool is_exclusive(cl_device_id device) {
    try {
        return attribute(find_gpu(device), attribute_compute_mode) != 0;
    } catch (const std::exception&) {
        return true;  // the careful answer
    }
}

PrivateCache::PrivateCache() {
    os::set_variable("CUDA_CACHE_PATH", folder_.path());
    os::set_variable("CUDA_CACHE_DISABLE", "0");
    os::set_variable("CUDA_CACHE_MAXSIZE", "4294967295");
}

std::optional<std::string> PrivateCache::cubin_of(std::string_view ptx) const {
    ptx = ptx.substr(0, ptx.find_last_not_of(std::string_view("\0\n", 2)) + 1);
    std::vector<std::string> found;
    for (const auto& item : fs::recursive_directory_iterator(folder_.path())) {
        if (!item.is_regular_file()) continue;
        if (auto cubin = value_for(os::read_file(item.path(), UINT32_MAX).value_or(""), ptx)) {
            found.push_back(std::move(*cubin));
        }
    }
    if (found.size() != 1) return std::nullopt;
    return std::move(found.front());
}

}  // namespace clcache::driver::nvidia
