// All that is particular to one driver. Lists are separated by spaces, and in names a final `*`
// stands for any ending. The defaults are the careful ones that an unknown driver gets.
#pragma once

#include <string_view>

namespace clcache::driver {

enum class Family { other, pocl, nvidia };

struct Traits {
    std::string_view platform;  ///< the start of CL_PLATFORM_NAME
    Family family = Family::other;

    /// Variables that may change the code, less `harmless` ones.
    std::string_view variables =
        "CL_* OCL_* OPENCL_* AMD_OCL_* AMD_COMGR_* GPU_* IGC_* POCL_* RUSTICL_* CLOVER_* CLVK_*";
    std::string_view harmless = "OCL_ICD_* OPENCL_LAYER* OPENCL_VENDOR_PATH";
    /// Variables that hold more build options.
    std::string_view option_variables;
    /// Variables that make the compiler read or write files that no key covers.
    std::string_view unkeyable_variables;

    /// NAME=values that turn its own cache off; empty if none is known.
    std::string_view own_cache_off;

    /// Linked libraries that belong to the compiler; empty for all but the system's run-time ones.
    std::string_view compiler_libraries;
    /// Shell patterns, from the driver's folder, for what its compiler opens later.
    std::string_view companions;

    /// A configuration file that it looks for in the working folder.
    std::string_view local_configuration;

    /// Its preprocessor looks in /usr/local/include and /usr/include.
    bool searches_system_headers = true;
    /// Its own cache may answer with a build from before a header was edited.
    bool own_cache_misses_headers = true;
    /// Asking for an executable's binary compiles more code.
    bool costly_export = false;
    /// A build replaces the builds for all devices, which share one status and one set of options.
    bool one_build_per_program = false;
    /// Linking objects that came from binaries loses the kernels' argument info.
    bool link_needs_source = false;
    /// Building a program from a binary a second time aborts the process.
    bool fragile_rebuild = false;
    /// Asking for CL_KERNEL_ATTRIBUTES reads freed memory, so only the application may do it.
    bool fragile_attributes = false;
    /// A kernel is no reference to its program: it neither counts nor keeps the handle valid.
    bool hides_kernel_references = false;
    /// Once a build of a program has failed, later ones fail too.
    bool remembers_failure = false;
    /// clGetKernelArgInfo calls an index past the end an invalid value.
    bool bad_index_is_bad_value = false;
};

const Traits& traits_for(std::string_view platform_name, bool cpu);

}  // namespace clcache::driver
