#pragma once

#include "engine/cache.hpp"
#include "os/helper.hpp"

namespace clcache::cli {

/// Every device that the loader lists, in its order. This loads the drivers.
cl::Devices all_devices();

struct Described {
    driver::Device device;
    std::string type;        ///< cpu, gpu or accelerator
    std::string problem;     ///< why its builds cannot be cached, if they cannot
    bool exclusive = false;  ///< only one process at a time can use it
    static void fields(auto& self, auto& visit) {
        visit(self.device, self.type, self.problem, self.exclusive);
    }
};
/// The same list, from a helper process, so that a driver cannot crash this one.
const std::vector<Described>& describe_devices();
[[noreturn]] void serve_device_list(const Settings& settings);

/// A helper in that role, with our settings, whose OpenCL calls no layer of ours caches again.
std::unique_ptr<os::Helper> start_driver_helper(const char* role);

/// The places in that list that match one of `wanted`: a number, a type, `all`, or part of a
/// device's or platform's name. None wanted means all. Equal devices share their entries, so one of
/// each kind is chosen. Throws BadInput for a word that matches nothing.
std::vector<size_t> choose_devices(const std::vector<std::string>& wanted);

/// Why no device here can use what was made for that one. Empty if one can.
std::string misfit(const driver::Device& made_for);

/// Whatever the case of ASCII letters.
bool mentions(std::string_view text, std::string_view part);

}  // namespace clcache::cli
