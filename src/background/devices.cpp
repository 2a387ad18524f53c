#include "background/devices.hpp"

#include "os/module.hpp"

namespace clcache::background {

cl_device_id open_device(const Store& store, const driver::Device& wanted, Exclusive exclusive) {
    const auto lookup = reinterpret_cast<void* (*)(const char*)>(
        os::load_symbol(wanted.library, "clGetExtensionFunctionAddress"));
    const auto list = reinterpret_cast<clIcdGetPlatformIDsKHR_fn>(lookup("clIcdGetPlatformIDsKHR"));
    for (cl_platform_id platform : cl::ids<cl_platform_id>(list)) {
        cl::process_table = cl::table_of(platform);
        cl::Devices devices = cl::devices_of(platform);
        std::erase_if(devices, [&](cl_device_id device) {
            const driver::Device found = store.identify(device).device;
            return found.hardware != wanted.hardware || found.driver != wanted.driver;
        });
        for (cl_device_id device : devices) {
            if (exclusive == Exclusive::used ||
                !driver::traits_of(wanted).behaviour().is_exclusive(device))
                return device;
        }
        if (!devices.empty()) throw std::runtime_error("the GPU is in exclusive mode");
    }
    throw std::runtime_error("its device or driver is no longer here");
}

}  // namespace clcache::background
