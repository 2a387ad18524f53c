// NVIDIA's binary is PTX, which the driver compiles again at each load unless its own cache has the
// result. It also loads a cubin, though it does not say so. The cubin to use is the very one that
// the OpenCL driver makes, taken from that cache. One from libcuda's linker is not the same code:
// it has other stack frames, and lets a local variable lie at the null address.
#include "driver/behaviour.hpp"
#include "os/module.hpp"
#include "os/process.hpp"
#include "util/archive.hpp"
#include "util/text.hpp"

namespace clcache::driver {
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
    const auto function = reinterpret_cast<int (*)(Arguments...)>(
        os::load_symbol(os::by_system("libcuda.so.1", "nvcuda.dll"), name));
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
    if (!value.starts_with("\177ELF") || !file.substr(0, key_size).contains(ptx))
        return std::nullopt;
    return std::string(value);
}

class Nvidia final : public Behaviour {
    /// Each kernel is a line `.entry NAME(`, perhaps after a linkage such as `.visible`.
    std::vector<std::string> kernel_names_in(std::string_view ptx) const override {
        constexpr std::string_view directive = ".entry";
        std::vector<std::string> names;
        for (size_t at = ptx.find(directive); at != std::string_view::npos;
             at = ptx.find(directive, at + 1)) {
            const std::string_view before = ptx.substr(0, at);
            const std::string_view linkage = trimmed(before.substr(before.rfind('\n') + 1));
            if (!linkage.empty() && !matches_any(".visible .weak", linkage)) continue;
            const std::string_view rest = ptx.substr(at + directive.size());
            const std::string_view name = trimmed(rest.substr(0, rest.find_first_of("({")));
            names.emplace_back(name.substr(0, name.find_first_of(" \t\r\n")));
        }
        return names;
    }

    bool is_exclusive(cl_device_id device) const override {
        try {
            return attribute(find_gpu(device), attribute_compute_mode) != 0;
        } catch (const std::exception&) {
            return true;  // the careful answer
        }
    }

    /// Gives the driver an empty cache to fill.
    void prepare_worker(const fs::path& scratch) const override {
        os::set_variable("CUDA_CACHE_PATH", scratch.string());
        os::set_variable("CUDA_CACHE_DISABLE", "0");
        os::set_variable("CUDA_CACHE_MAXSIZE", "4294967295");
    }

    /// A context with one work queue, not eight, takes half as long to make.
    void prepare_builders() const override { os::set_variable("CUDA_DEVICE_MAX_CONNECTIONS", "1"); }

    std::optional<std::string> native_code(std::string_view ptx,
                                           const fs::path& scratch) const override {
        ptx = ptx.substr(0, ptx.find_last_not_of(std::string_view("\0\n", 2)) + 1);
        std::vector<std::string> found;
        for (const auto& item : fs::recursive_directory_iterator(scratch)) {
            if (!item.is_regular_file()) continue;
            if (auto cubin = value_for(os::read_file(item.path(), UINT32_MAX).value_or(""), ptx))
                found.push_back(std::move(*cubin));
            if (item.path().filename() != "index") os::remove(item.path());  // for the next job
        }
        if (found.size() != 1) return std::nullopt;
        return std::move(found.front());
    }
};

}  // namespace

const Behaviour& nvidia_behaviour() {
    static constexpr Nvidia behaviour;
    return behaviour;
}

}  // namespace clcache::driver
