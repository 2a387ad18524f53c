#include "driver/traits.hpp"

#include <array>

namespace clcache::driver {
namespace {

constexpr Traits intel_cpu = {
    .platform = "Intel(R) OpenCL",
    .variables = "CL_CONFIG_* OPENCL_PROGRAM_COMPILE_OPTIONS VOLCANO_*",
    .harmless =
        "CL_CONFIG_CPU_TBB_NUM_WORKERS CL_CONFIG_LOG_FILE CL_CONFIG_USER_LOGGER "
        "CL_CONFIG_ENABLE_PARALLEL_COPY",
    .option_variables = "OPENCL_PROGRAM_COMPILE_OPTIONS",
    .unkeyable_variables = "CL_CONFIG_REPLACE_IR_* CL_CONFIG_DUMP_IR_*",
    .compiler_libraries = "libcommon_clang* libopencl-clang*",
    .companions = "cl.cfg *.rtl",
    .local_configuration = "cl.cfg",
    .own_cache_misses_headers = false,
    .link_needs_source = true,
    .hides_kernel_references = true,
    .remembers_failure = true,
    .bad_index_is_bad_value = true,
};

constexpr std::array others = {
    Traits{
        .platform = "Portable Computing Language",
        .family = Family::pocl,
        .variables = "POCL_*",
        .harmless = "POCL_CACHE_DIR POCL_KERNEL_CACHE POCL_DEVICES POCL_DEBUG POCL_TRACING* "
                    "POCL_AFFINITY POCL_MAX_PTHREAD_COUNT POCL_PTHREAD_MIN_THREADS "
                    "POCL_CPU_MAX_CU_COUNT POCL_MAX_COMPUTE_UNITS POCL_MEMORY_LIMIT POCL_SIG* "
                    "POCL_STARTUP_DELAY POCL_BINARY_SPECIALIZE_WG",
        .option_variables = "POCL_EXTRA_BUILD_FLAGS",
        .unkeyable_variables = "POCL_BITCODE_FINALIZER POCL_BUILDING",
        .own_cache_off = "POCL_KERNEL_CACHE=0",
        .compiler_libraries = "libLLVM* libclang*",
        .searches_system_headers = false,
        .own_cache_misses_headers = false,
        .costly_export = true,
        .one_build_per_program = true,
        .fragile_rebuild = true,
    },
    Traits{
        .platform = "NVIDIA CUDA",
        .family = Family::nvidia,
        .variables = "CUDA_FORCE_* CUDA_DISABLE_* NV_OPENCL* NVOPENCL* NV_CL_*",
        .own_cache_off = "CUDA_CACHE_DISABLE=1",
        .compiler_libraries = "libnvidia-*",
        .companions = "libnvidia-nvvm.so.4 libnvidia-ptxjitcompiler.so.1",
        .bad_index_is_bad_value = true,
    },
    Traits{
        .platform = "rusticl",
        .variables = "RUSTICL_* CLC_* NIR_* LP_* GALLIVM_*",
        .harmless = "RUSTICL_ENABLE RUSTICL_DEVICE_TYPE LP_NUM_THREADS",
        .own_cache_off = "MESA_SHADER_CACHE_DISABLE=true 1",
        .compiler_libraries = "libLLVM* libclang* libgallium*",
        .companions = "/usr/lib/clc/spirv64-mesa3d-.spv /usr/share/clc/spirv64-mesa3d-.spv",
    },
    Traits{
        .platform = "Clover",
        .variables = "CLOVER_*",
        .option_variables = "CLOVER_EXTRA_*",
        .compiler_libraries = "libLLVM* libclang*",
        .companions = "/usr/lib/clc/*.bc",
    },
    Traits{
        .platform = "Oclgrind",
        .variables = "OCLGRIND_*",
        .harmless = "OCLGRIND_NUM_THREADS OCLGRIND_LOG OCLGRIND_MAX_ERRORS OCLGRIND_QUICK "
                    "OCLGRIND_COMPUTE_UNITS",
        .option_variables = "OCLGRIND_BUILD_OPTIONS",
        // The debugger lists the source, which a program made from a binary lacks.
        .unkeyable_variables = "OCLGRIND_INTERACTIVE OCLGRIND_PCH_DIR OCLGRIND_DUMP_SPIR",
        .compiler_libraries = "liboclgrind* libLLVM* libclang*",
        .searches_system_headers = false,
        .own_cache_misses_headers = false,
        .fragile_attributes = true,
    },
    Traits{
        .platform = "AMD Accelerated Parallel Processing",
        .variables = "AMD_OCL_* AMD_COMGR_* GPU_ENABLE_* HSA_OVERRIDE_GFX_VERSION HSA_XNACK",
        .harmless = "AMD_COMGR_CACHE* AMD_COMGR_REDIRECT_LOGS AMD_COMGR_EMIT_VERBOSE_LOGS",
        .option_variables = "AMD_OCL_BUILD_OPTIONS* AMD_OCL_LINK_OPTIONS*",
        .companions = "libamd_comgr.so.? ../../lib/libamd_comgr.so.?",
    },
    Traits{
        .platform = "Intel(R) OpenCL",  // the GPU driver
        .variables = "IGC_* NEO_* OverrideDefaultFP64Settings",
        .harmless = "NEO_CACHE_*",
        .option_variables = "IGC_ExtraOCLOptions",
        // With debug keys on, a variable of any name may be one.
        .unkeyable_variables = "NEOReadDebugKeys IGC_ShaderOverride",
        .own_cache_off = "NEO_CACHE_PERSISTENT=0",
        .companions = "../libig[cd]*.so.? ../libopencl-clang*.so.* /usr/local/lib/libig[cd]*.so.? "
                      "/usr/local/lib/libopencl-clang*.so.*",
    },
};

constexpr Traits unknown = {.platform = ""};

}  // namespace

const Traits& traits_for(std::string_view platform_name, bool cpu) {
    if (cpu && platform_name.starts_with(intel_cpu.platform)) return intel_cpu;
    for (const Traits& traits : others) {
        if (platform_name.starts_with(traits.platform)) return traits;
    }
    return unknown;
}

}  // namespace clcache::driver
