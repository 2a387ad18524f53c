#include "support/devices.hpp"

#include <format>

#include "os/conventions.hpp"
#include "os/module.hpp"
#include "util/archive.hpp"
#include "util/text.hpp"

namespace clcache::cli {

cl::Devices all_devices() {
    cl::use_loader();
    cl::Devices devices;
    for (cl_platform_id platform : cl::ids<cl_platform_id>(cl::below().clGetPlatformIDs))
        devices.append_range(cl::devices_of(platform));
    return devices;
}

std::unique_ptr<os::Helper> start_driver_helper(const char* role) {
    os::Environment environment = os::environment();
    environment.insert(environment.begin(), "CLCACHE_DISABLE=1");
    return std::make_unique<os::Helper>(background::command_for(role), environment,
                                        os::Launch::child);
}

const std::vector<Described>& describe_devices() {
    static const auto devices = [] {
        const std::unique_ptr<os::Helper> helper = start_driver_helper("devices");
        if (const auto reply = helper->call("", 120s))
            return decode<std::vector<Described>>(*reply);
        const std::string end = helper->stop();
        if (os::find_library(os::loader_file).empty())
            throw std::runtime_error(
                std::format("the OpenCL loader, {}, is not installed", os::loader_file));
        throw std::runtime_error("the OpenCL drivers did not start: " + end);
    }();
    return devices;
}

void serve_device_list(const Settings& settings) {
    os::serve_parent([&](std::string_view) {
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
    });
}

std::string misfit(const driver::Device& made_for) {
    const driver::Device* nearest = nullptr;
    for (const Described& described : describe_devices()) {
        const driver::Device& here = described.device;
        if (here.driver == made_for.driver && here.hardware == made_for.hardware) return "";
        if (here.platform == made_for.platform &&
            (nearest == nullptr || here.name == made_for.name))
            nearest = &here;
    }
    // The driver comes first, because a new one may give the same device another name.
    if (nearest != nullptr && nearest->driver_version != made_for.driver_version)
        return std::format("made by {} {}, and {} is here", made_for.platform,
                           made_for.driver_version, nearest->driver_version);
    if (nearest != nullptr && nearest->driver != made_for.driver)
        return std::format("made by another build of {} {}", made_for.platform,
                           made_for.driver_version);
    if (nearest != nullptr && nearest->name == made_for.name)
        return std::format("made for a {} with other features", made_for.name);
    return std::format("made for {} ({}), which is not here", made_for.name, made_for.platform);
}

bool mentions(std::string_view text, std::string_view part) {
    return part.empty() || lower(text).contains(lower(part));
}

std::vector<size_t> choose_devices(const std::vector<std::string>& wanted) {
    const std::vector<Described>& devices = describe_devices();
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
            choices += std::format("\n  {}: {} ({}, {})", i, device.name, device.platform, type);
            if (number ? word == std::to_string(i)
                       : word == "all" || word == type || mentions(device.name, word) ||
                             mentions(device.platform, word)) {
                chosen.insert(i);
                matched = true;
            }
        }
        if (!matched)
            throw BadInput(std::format("no device matches \"{}\". There are:{}", word, choices));
    }
    std::set<std::pair<Digest, Digest>> kinds;
    std::erase_if(chosen, [&](size_t i) {
        return !kinds.emplace(devices[i].device.hardware, devices[i].device.driver).second;
    });
    return {chosen.begin(), chosen.end()};
}

}  // namespace clcache::cli
