#include "driver/traits.hpp"

#include "os/memory.hpp"
#include "util/text.hpp"

namespace clcache::driver {
namespace {

using os::by_system;

constexpr Traits intel_cpu = {
    .platform = "Intel(R) OpenCL",
    .variables = "CL_CONFIG_* OPENCL_PROGRAM_COMPILE_OPTIONS VOLCANO_*",
    .harmless =
        "CL_CONFIG_CPU_TBB_NUM_WORKERS CL_CONFIG_LOG_FILE CL_CONFIG_USER_LOGGER "
        "CL_CONFIG_ENABLE_PARALLEL_COPY",
    .option_variables = "OPENCL_PROGRAM_COMPILE_OPTIONS",
    .unkeyable_variables = "CL_CONFIG_REPLACE_IR_* CL_CONFIG_DUMP_IR_*",
    .linked_compiler =
        by_system("libcommon_clang* libopencl-clang*", "common_clang* opencl-clang*"),
    .data_files =
        by_system("cl.cfg *.rtl",
                  "cl.cfg *.rtl cllibrary*.o *clang*64.dll OclCpuBackend64.dll cpu_device64.dll"),
    .local_configuration = "cl.cfg",
    .searches_cpath = false,
    .own_cache_misses_headers = false,
    .cached_ir = "llvm",
    .binary_keeps_constants = true,
    .binary_keeps_objects = true,
    .link_needs_source = true,
    .remembers_failure = true,
    .hides_kernel_references = true,
    .bad_index_is_bad_value = true,
};

constexpr Traits pocl = {
    .platform = "Portable Computing Language",
    .behaviour = pocl_behaviour,
    .improvement = Improvement::work_group_shapes,
    .variables = "POCL_*",
    .harmless =
        "POCL_CACHE_DIR POCL_KERNEL_CACHE POCL_DEVICES POCL_DEBUG POCL_TRACING* POCL_AFFINITY "
        "POCL_MAX_PTHREAD_COUNT POCL_PTHREAD_MIN_THREADS POCL_CPU_MAX_CU_COUNT "
        "POCL_MAX_COMPUTE_UNITS POCL_MEMORY_LIMIT POCL_SIG* POCL_STARTUP_DELAY "
        "POCL_BINARY_SPECIALIZE_WG",
    .option_variables = "POCL_EXTRA_BUILD_FLAGS",
    .unkeyable_variables = "POCL_BITCODE_FINALIZER",
    .unkeyable_switches = "POCL_BUILDING",
    .device_variables = "CUDA_*",
    .own_cache_off = "POCL_KERNEL_CACHE=0",
    .linked_compiler = by_system("libLLVM* libclang*", "libllvm* llvm* libclang* clang*"),
    .system_header_folders = "",
    .searches_cpath = false,
    .own_cache_misses_headers = false,
    .cached_ir = "llvm",
    .binary_keeps_constants = true,
    .binary_keeps_objects = true,
    .export_compiles = true,
    .build_is_for_all_devices = true,
    .builds_for_root_devices = true,
    // Asking would abort the process, as any second build of a program from a binary does.
    .rebuild_with_kernels = RebuildWithKernels::refused,
    .rewrites_options = true,
    .kernels_need_fixing = true,
};

constexpr Traits nvidia = {
    .platform = "NVIDIA CUDA",
    .behaviour = nvidia_behaviour,
    .improvement = Improvement::native_code,
    .variables = "CUDA_FORCE_* CUDA_DISABLE_* NV_OPENCL* NVOPENCL* NV_CL_*",
    .device_variables = "CUDA_*",
    .own_cache_off = "CUDA_CACHE_DISABLE=1",
    .linked_compiler = by_system("libnvidia-*", "nvcompiler* nvvm* nvptx*"),
    .compiler_on_demand = by_system("libnvidia-nvvm.so.4 libnvidia-ptxjitcompiler.so.1", ""),
    .data_files =
        by_system("", "nvcompiler64.dll nvvm*.dll nvptxJitCompiler64.dll nvgpucomp64.dll"),
    .searches_cpath = false,
    .cached_ir = "ptx",
    .exports_ir_unchanged = true,
    .binary_keeps_objects = true,
    .binary_keeps_kernel_info = true,
    .longest_listed_name = 255,
    .bad_index_is_bad_value = true,
};

constexpr Traits rusticl = {
    .platform = "rusticl",
    .behaviour = rusticl_behaviour,
    .variables = "RUSTICL_* CLC_* NIR_* LP_* GALLIVM_*",
    .harmless = "RUSTICL_ENABLE RUSTICL_DEVICE_TYPE LP_NUM_THREADS",
    .own_cache_off = "MESA_SHADER_CACHE_DISABLE=true 1",
    .linked_compiler = "libLLVM* libclang* libgallium*",
    .data_files = "/usr/lib/clc/spirv64-mesa3d-.spv /usr/share/clc/spirv64-mesa3d-.spv",
    .searches_cpath = false,
    .binary_keeps_objects = true,
};

constexpr Traits clover = {
    .platform = "Clover",
    .variables = "CLOVER_*",
    .option_variables = "CLOVER_EXTRA_*",
    .linked_compiler = "libLLVM* libclang*",
    .data_files = "/usr/lib/clc/*.bc",
};

constexpr Traits oclgrind = {
    .platform = "Oclgrind",
    .variables = "OCLGRIND_*",
    .harmless =
        "OCLGRIND_NUM_THREADS OCLGRIND_LOG OCLGRIND_MAX_ERRORS OCLGRIND_QUICK "
        "OCLGRIND_COMPUTE_UNITS",
    .option_variables = "OCLGRIND_BUILD_OPTIONS",
    .unkeyable_variables = "OCLGRIND_PCH_DIR",
    // The debugger lists the source, which a program made from a binary lacks.
    .unkeyable_switches = "OCLGRIND_INTERACTIVE OCLGRIND_DUMP_SPIR",
    .linked_compiler = "liboclgrind* libLLVM* libclang*",
    .system_header_folders = "",
    .searches_cpath = false,
    .own_cache_misses_headers = false,
    .binary_is_ir = true,
    .binary_keeps_objects = true,
    .fragile_attributes = true,
};

constexpr Traits amd = {
    .platform = "AMD Accelerated Parallel Processing",
    .behaviour = amd_behaviour,
    .variables =
        "AMD_OCL_* AMD_COMGR_* AMD_GPU_FORCE_* GPU_ENABLE_* HSA_OVERRIDE_GFX_VERSION HSA_XNACK "
        "LLVM_PATH",
    .harmless =
        "AMD_COMGR_CACHE* AMD_COMGR_REDIRECT_LOGS AMD_COMGR_EMIT_VERBOSE_LOGS AMD_COMGR_LOG_LEVEL "
        "AMD_COMGR_TIME_STATISTICS* AMD_OCL_WAIT_COMMAND",
    .option_variables =
        "AMD_OCL_BUILD_OPTIONS* AMD_OCL_LINK_OPTIONS* AMD_COMGR_DRIVER_OPTIONS_APPEND",
    .unkeyable_variables = "AMD_OCL_SUBST_OBJFILE",
    .unkeyable_switches = "OCL_STUB_PROGRAMS GPU_DUMP_CODE_OBJECT AMD_COMGR_SAVE_*",
    .opened_compiler = by_system("libamd_comgr*", "amd_comgr*"),
    .binary_keeps_objects = true,
    .binary_keeps_kernel_info = true,
    .link_needs_source = true,
    .build_drops_other_devices = true,
    .rebuild_with_kernels = RebuildWithKernels::allowed,
    .create_kernel_loads_objects = true,
};

constexpr Traits intel_gpu = {
    .platform = "Intel(R) OpenCL",
    .behaviour = intel_gpu_behaviour,
    .variables =
        "IGC_* NEO_* OverrideDefaultFP64Settings ONEAPI_PVC_SEND_WAR_WA EnableLEO "
        "ZET_ENABLE_PROGRAM_*",
    .harmless = "NEO_CACHE_*",
    .option_variables = "IGC_ExtraOCLOptions",
    .unkeyable_variables = "CM_FE_DIR CM_INCLUDE_DIR",
    // With debug keys on, a variable of any name may be one.
    .unkeyable_switches = "NEOReadDebugKeys IGC_ShaderOverride IGC_ShaderDumpEnable*",
    .own_cache_off = "NEO_CACHE_PERSISTENT=0",
    .opened_compiler = by_system("libigc.so* libigdfcl.so*", ""),
    .compiler_on_demand = by_system("libclangFEWrapper.so", ""),  // the front end for -cmc
    .data_files = by_system("", "igc*64.dll igdfcl*64.dll *clang*.dll"),
    .registry_keys = R"(SOFTWARE\Intel\IGFX\OCL SOFTWARE\Intel\IGFX\IGC)",
    .local_configuration = "igdrcl.config neo.config",
    .searches_cpath = false,
    .cached_ir = "llvm spirv",
    .binary_keeps_constants = true,
    .binary_keeps_objects = true,
    .binary_keeps_kernel_info = true,
    .binary_keeps_options = true,
};

constexpr Traits unknown = {.platform = ""};

}  // namespace

const Behaviour& default_behaviour() {
    static constexpr struct : Behaviour {
    } behaviour;
    return behaviour;
}

std::string_view ir_format(std::string_view binary) {
    // LLVM's bitcode, bare or in its wrapper.
    if (binary.starts_with("BC\xc0\xde") || binary.starts_with("\xde\xc0\x17\x0b")) return "llvm";
    if (binary.starts_with("\x03\x02\x23\x07")) return "spirv";
    // Every PTX module starts with these two directives, perhaps after comments.
    const bool is_text = matches_any("//* /** .version*", trimmed(binary.substr(0, 4096)));
    return is_text && os::search(binary, ".version") && os::search(binary, ".target") ? "ptx" : "";
}

bool Traits::caches_ir(std::string_view binary) const {
    return matches_any(cached_ir, ir_format(binary));
}

const Traits& traits_for(std::string_view platform_name, bool cpu) {
    for (const Traits* traits :
         {cpu ? &intel_cpu : &intel_gpu, &pocl, &nvidia, &rusticl, &clover, &oclgrind, &amd}) {
        if (platform_name.starts_with(traits->platform)) return *traits;
    }
    return unknown;
}

}  // namespace clcache::driver
