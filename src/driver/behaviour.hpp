// What a driver needs done that no fact in its traits can express. The defaults do nothing, and a
// driver that needs more has a file of its own in this folder.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cl/api.hpp"
#include "os/file.hpp"

namespace clcache::driver {

/// The properties of a build on which it depends whether a binary can stand in for it.
struct BuildKind {
    bool separate = false;  ///< clCompileProgram or clLinkProgram, not clBuildProgram
    bool il = false;
    bool non_uniform_groups = false;  ///< the options allow work-groups of unequal sizes
};

using LocalSize = std::array<size_t, 3>;

/// The code that a driver has compiled for one kernel and one work-group size, at its first launch.
struct Shape {
    std::string program;  ///< as `Behaviour::program_id` gives it
    std::string kernel;
    std::string name;  ///< such as 64-1-1-goffs0-smallgrid

    /// How an entry lists the shapes that it holds.
    std::string id() const { return kernel + '/' + name; }
    bool operator==(const Shape&) const = default;
    static void fields(auto& self, auto& visit) { visit(self.program, self.kernel, self.name); }
};

/// Compiling that a driver did for a program after its build.
struct LateCompile {
    std::string shape;  ///< its id; empty for a kernel's generic code, which only an export needs
    WallClock::time_point ended;
    WallClock::duration took{};
};

class Behaviour {
public:
    /// Says what a binary would lose of such a build, or returns nothing if it loses nothing.
    virtual std::string_view binary_loses(const BuildKind& /*kind*/,
                                          std::string_view /*driver_version*/) const {
        return {};
    }
    /// The folder in which the driver saves a source, where `#include "…"` then looks first.
    virtual fs::path source_folder() const { return {}; }
    /// The kernels' names, in the driver's order. Only for `Traits::longest_listed_name`.
    virtual std::vector<std::string> kernel_names_in(std::string_view /*binary*/) const {
        return {};
    }

    /// Adjusts a binary just before the driver gets it.
    virtual void prepare_binary(std::string& /*binary*/) const {}
    /// Options to add when a binary is built, so that it behaves as the build from source did.
    virtual std::string_view load_options(const BuildKind& /*kind*/) const { return {}; }
    /// Makes a new kernel from a binary answer queries that never pass through clcache. Returns
    /// whether it now answers them correctly for that device.
    virtual bool fix_kernel(cl_kernel /*kernel*/, cl_device_id /*device*/) const { return true; }

    /// Whether a second process on the device would lock an application out. Opens no context.
    virtual bool is_exclusive(cl_device_id /*device*/) const { return false; }
    /// Sets a worker process up before it loads the driver. `scratch` is an empty folder.
    virtual void prepare_worker(const fs::path& /*scratch*/) const {}
    /// Sets variables for processes that build ahead, and so launch nothing.
    virtual void prepare_builders() const {}

    // For Improvement::native_code.

    /// The code that the driver made when this worker process loaded `binary`, if it can be found.
    virtual std::optional<std::string> native_code(std::string_view /*binary*/,
                                                   const fs::path& /*scratch*/) const {
        return std::nullopt;
    }

    // For Improvement::work_group_shapes.

    /// The driver's name for the program that a binary holds. Empty if it is not known.
    virtual std::string program_id(std::string_view /*binary*/) const { return {}; }
    /// The sorted ids of the shapes that a binary holds.
    virtual std::vector<std::string> shapes_in(std::string_view /*binary*/) const { return {}; }
    /// The shape whose code is in the loaded library with this path, if it is such a library.
    virtual std::optional<Shape> shape_of_library(std::string_view /*path*/) const {
        return std::nullopt;
    }
    /// What the driver's own cache shows of that, for the program that a binary was just made of.
    virtual std::vector<LateCompile> late_compiles(std::string_view /*binary*/) const { return {}; }
    /// The names of the shapes that launches with this local size and no offset need.
    virtual std::vector<std::string> shapes_for(const LocalSize& /*size*/) const { return {}; }
    /// Makes this helper process's exports hold the shapes with these names, for every kernel.
    /// The driver may keep the first names that it reads, so the process must then be replaced.
    virtual void request_shapes(const std::vector<std::string>& /*names*/) const {}

protected:
    ~Behaviour() = default;  // trivial, because applications call OpenCL while they exit
};

const Behaviour& default_behaviour();
const Behaviour& amd_behaviour();
const Behaviour& intel_gpu_behaviour();
const Behaviour& nvidia_behaviour();
const Behaviour& pocl_behaviour();
const Behaviour& rusticl_behaviour();

}  // namespace clcache::driver
