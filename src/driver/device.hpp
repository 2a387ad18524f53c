#pragma once

#include <functional>
#include <optional>
#include <string>

#include "cl/api.hpp"
#include "driver/traits.hpp"
#include "os/process.hpp"
#include "util/digest.hpp"

namespace clcache::driver {

/// A kind of device under one particular driver. Equal devices have equal descriptions.
struct Device {
    std::string name;
    std::string platform;
    std::string driver_version;
    std::string library;  ///< the driver's file; not part of its identity
    Digest hardware{};    ///< what the device reports, and for a CPU its features
    Digest driver{};      ///< the driver's and its compiler's code, and their configuration files

    static void fields(auto& self, auto& visit) {
        visit(self.name, self.platform, self.driver_version, self.library, self.hardware,
              self.driver);
    }
};

struct Target {
    Device device;
    const Traits* traits = nullptr;
    /// The files that `Traits::compiler_on_demand` was expected to name, for the identity.
    std::vector<os::FileId> expected_compiler;
};

const Traits& traits_of(cl_device_id device);
/// The traits of the driver that a stored description names.
const Traits& traits_of(const Device& device);

/// Returns what `compute` returned the last time that it was asked about the same `subject`.
using Memo =
    std::function<std::string(const Digest& subject, const std::function<std::string()>& compute)>;

/// Throws if the driver cannot be told apart from others.
Target identify(cl_device_id device, const Memo& memo);

/// Whether the libraries that the driver has opened since `identify` are the ones identified.
bool loaded_expected_compiler(const Target& target);

/// Whether the driver has a cache of its own that this process's variables leave on.
bool own_cache_is_on(const Traits& traits);

/// The variables, sorted, that may change this driver's code.
os::Environment code_variables(const Traits& traits, const os::Environment& environment);

}  // namespace clcache::driver
