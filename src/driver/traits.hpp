// The facts about each driver. Lists are separated by spaces, and in names a final `*` stands for
// any ending. The defaults are the careful ones that an unknown driver gets.
#pragma once

#include <cstdint>
#include <string_view>

#include "driver/behaviour.hpp"

namespace clcache::driver {

/// What a worker process can add to an entry, so that a hit leaves the driver less to compile.
enum class Improvement { none, work_group_shapes, native_code };

/// What clBuildProgram does with a program that has kernels, which the specification forbids.
enum class RebuildWithKernels { ask_the_driver, refused, allowed };

struct Traits {
    std::string_view platform;  ///< the start of CL_PLATFORM_NAME; empty for an unknown driver
    const Behaviour& (*behaviour)() = default_behaviour;
    Improvement improvement = Improvement::none;

    /// Variables that may change the code, apart from the `harmless` ones.
    std::string_view variables =
        "CL_* OCL_* OPENCL_* AMD_OCL_* AMD_COMGR_* GPU_* IGC_* POCL_* RUSTICL_* CLOVER_* CLVK_*";
    std::string_view harmless = "OCL_ICD_* OPENCL_LAYER* OPENCL_VENDOR_PATH";
    /// Variables that hold more build options.
    std::string_view option_variables;
    /// Variables that make the compiler read or write files that no key covers.
    std::string_view unkeyable_variables;
    /// More such variables, which have no effect when they are 0.
    std::string_view unkeyable_switches;
    /// Variables that do not change the code, but that a worker needs to find the same device.
    std::string_view device_variables;
    /// NAME=values that turn the driver's own cache off; empty if no such cache is known.
    std::string_view own_cache_off;

    /// The linked libraries that belong to the compiler. If this is empty, all but the system's
    /// run-time libraries count.
    std::string_view linked_compiler;
    /// The compiler's libraries that the driver opens when it starts. Each must be loaded.
    std::string_view opened_compiler;
    /// The compiler's libraries that the driver opens, by bare name, only when it needs them.
    std::string_view compiler_on_demand;
    /// Shell patterns, relative to the driver's folder, for the compiler's data files, and
    /// for the DLLs that it opens from there.
    std::string_view data_files;
    /// On Windows, the keys under HKEY_LOCAL_MACHINE from which the compiler takes settings.
    std::string_view registry_keys;
    /// Configuration files that the driver looks for in the working folder.
    std::string_view local_configuration;

    /// Where the preprocessor looks for headers without being told to.
    std::string_view system_header_folders = "/usr/local/include /usr/include";
    /// The preprocessor looks in the folders that CPATH and its relatives name.
    bool searches_cpath = true;
    /// The driver's own cache may answer with a build from before a header was edited.
    bool own_cache_misses_headers = true;

    /// The formats, by `ir_format`, that clCreateProgramWithBinary takes and that a build then
    /// compiles, where the driver's own binary is known to stand in for that.
    std::string_view cached_ir;
    bool caches_ir(std::string_view binary) const;
    /// After the build, such a program's binary is still the very IR that it was made from.
    bool exports_ir_unchanged = false;
    /// The driver's own binary is IR, so nothing can be stored that loads faster.
    bool binary_is_ir = false;

    /// A binary holds the values of the specialization constants.
    bool binary_keeps_constants = false;
    /// The binary of a compiled object, a library or a linked program can stand in for it.
    bool binary_keeps_objects = false;
    /// Kernels from a binary answer queries as kernels from source do.
    bool binary_keeps_kernel_info = false;
    /// A program from a binary takes its options from the binary, not from clBuildProgram.
    bool binary_keeps_options = false;
    /// A link of objects that came from binaries loses argument info, or gives another log.
    bool link_needs_source = false;
    /// Asking for an executable's binary compiles more code, which is slow and can crash.
    bool export_compiles = false;

    /// A build discards the builds for all other devices, which then share its status and options.
    bool build_is_for_all_devices = false;
    /// A build takes all other devices out of the program, until a later build names them.
    bool build_drops_other_devices = false;
    /// A program belongs to the root devices of its context's sub-devices.
    bool builds_for_root_devices = false;
    RebuildWithKernels rebuild_with_kernels = RebuildWithKernels::ask_the_driver;
    /// Once a build of a program has failed, later ones fail too.
    bool remembers_failure = false;
    /// CL_PROGRAM_BUILD_OPTIONS gives the options as the driver has rewritten them.
    bool rewrites_options = false;

    /// With a longer kernel name, counting or listing a program's kernels corrupts the heap.
    size_t longest_listed_name = SIZE_MAX;
    /// clCreateKernel on a compiled object changes the object's build log.
    bool create_kernel_loads_objects = false;
    /// Asking for CL_KERNEL_ATTRIBUTES reads freed memory, so only the application may do it.
    bool fragile_attributes = false;
    /// A kernel is no reference to its program: it neither counts nor keeps the handle valid.
    bool hides_kernel_references = false;
    /// clGetKernelArgInfo calls an index past the end an invalid value.
    bool bad_index_is_bad_value = false;
    /// A kernel from a binary may need `Behaviour::fix_kernel`.
    bool kernels_need_fixing = false;
};

const Traits& traits_for(std::string_view platform_name, bool cpu);

/// "llvm", "spirv" or "ptx" for a binary that a driver has yet to compile, and otherwise nothing.
std::string_view ir_format(std::string_view binary);
/// Those of files that hold IR.
constexpr std::string_view ir_extensions = ".spv .ptx .bc .spir";

// These lists hold for every driver, because an unknown one may be derived from any other.

/// An application may bring its own copy of any of these libraries, and none generates code.
constexpr std::string_view runtime_libraries = os::by_system(
    "ld-linux* libc.so* libm.so* libdl.so* librt.so* libpthread.so* libgcc_s.so* libstdc++.so* "
    "libc++* libgomp.so* libatomic.so* libz.so* libzstd.so* liblzma.so* libtbb* libhwloc.so* "
    "libnuma.so* libxml2.so* libtinfo* libedit.so* libffi.so* libexpat.so* libicu* libOpenCL*",
    "api-ms-* ext-ms-* ntdll.dll kernel32.dll kernelbase.dll user32.dll gdi32.dll advapi32.dll "
    "ole32.dll oleaut32.dll shell32.dll shlwapi.dll setupapi.dll cfgmgr32.dll version.dll "
    "ws2_32.dll winmm.dll psapi.dll dbghelp.dll bcrypt.dll crypt32.dll wintrust.dll rpcrt4.dll "
    "dxgi.dll d3d* opengl32.dll ucrtbase.dll msvcrt.dll msvcp* vcruntime* tbb* opencl.dll");
/// Vendors' build options that touch no file.
constexpr std::string_view vendor_options =
    "-nv-* -ze-* -Ze* -library -profiling -legacy -mfma -mcumode -mwavefrontsize64 -m32 -m64 "
    "-unroll-count=* -unroll-threshold=* -unroll-allow-partial -code-object-version=* "
    "-Wb,-amdgpu-* -Wb,-unroll-* -Wb,-inline-* -cmc -vc-codegen";
/// Vendors' build options whose argument is the next word, and sets the compiler's tuning flags.
constexpr std::string_view vendor_tuning_options = "-igc_opts";
/// Vendors' build options that put lines and paths into the code.
constexpr std::string_view vendor_debug_options = "-profiling -nv-line-info -cl-nv-line*";
/// Vendors' build options that select a dialect of C++.
constexpr std::string_view vendor_cxx_options = "-cmc";
/// Macros that a driver may predefine.
constexpr std::string_view vendor_macros = "cl_intel_* cl_amd_* cl_nv_* cl_arm_* POCL_* LLVM_*";

}  // namespace clcache::driver
