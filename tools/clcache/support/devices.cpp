#include "support/devices.hpp"

#include <fmt/format.h>

#include "os/child.hpp"
#include "support/usage_error.hpp"
#include "util/archive.hpp"
#include "util/text.hpp"

namespace clcache::cli {

cl::Devices all_devices() {
    cl::use_loader();
    cl_uint count = 0;
    if (cl::below().clGetPlatformIDs(0, nullptr, &count) != CL_SUCCESS || count == 0) return {};
    std::vector<cl_platform_id> platforms(count);
    cl::check(cl::below().clGetPlatformIDs(count, platforms.data(), nullptr), "clGetPlatformIDs");
    cl::Devices devices;
    for (cl_platform_id platform : platforms) {
        for (cl_device_id device : cl::devices_of(platform)) devices.push_back(device);
    }
    return devices;
}

std::vector<Described> describe_devices(const Settings& settings) {
    const auto describe = [&](size_t) {
        Cache cache(settings);
        std::vector<Described> found;
        for (cl_device_id device : all_devices()) {
            Described& described = found.emplace_back();
            const auto type = cl::info(device, CL_DEVICE_TYPE).as<cl_device_type>();
            described.type = (type & CL_DEVICE_TYPE_CPU) != 0   ? "cpu"
                             : (type & CL_DEVICE_TYPE_GPU) != 0 ? "gpu"
                                                                : "accelerator";
            try {
                const driver::Target& target = cache.target(device);
                described.device = target.device;
                described.exclusive = target.traits->behaviour().is_exclusive(device);
            } catch (const Uncacheable& problem) {
                described.device.name = cl::info(device, CL_DEVICE_NAME).text();
                described.problem = problem.what();
            }
        }
        return encode(found);
    };
    std::vector<Described> devices;
    os::supervise(1, {1, 120s}, describe, [&](size_t, const os::ItemResult& result) {
        if (!result.failure.empty())
            throw std::runtime_error("the OpenCL drivers did not start: " + result.failure);
        devices = decode<std::vector<Described>>(result.output);
    });
    return devices;
}

bool mentions(std::string_view text, std::string_view part) {
    return part.empty() || contains(lower(text), lower(part));
}

std::vector<size_t> choose_devices(const std::vector<Described>& devices,
                                   const std::vector<std::string>& wanted) {
    if (devices.empty())
        throw std::runtime_error("no OpenCL device was found: is a driver installed?");
    std::set<size_t> chosen;
    for (const std::string& word : wanted.empty() ? std::vector<std::string>{"all"} : wanted) {
        // "0" is a place in the list, but "4090" is part of a name.
        const bool number =
            word.size() <= 2 && word.find_first_not_of("0123456789") == std::string::npos;
        bool matched = false;
        std::string choices;
        for (size_t i = 0; i < devices.size(); ++i) {
            const auto& [device, type, problem, exclusive] = devices[i];
            choices += fmt::format("\n  {}: {} ({}, {})", i, device.name, device.platform, type);
            if (number ? word == std::to_string(i)
                       : word == "all" || word == type || mentions(device.name, word) ||
                             mentions(device.platform, word)) {
                chosen.insert(i);
                matched = true;
            }
        }
        if (!matched)
            throw UsageError(fmt::format("no device matches \"{}\". There are:{}", word, choices));
    }
    return {chosen.begin(), chosen.end()};
}

}  // namespace clcache::cli
