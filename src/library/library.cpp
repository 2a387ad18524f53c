// libclcache. Its handles are small objects whose first word is a dispatch table, as the ICD model
// requires, so any loader sends plain OpenCL calls on them to the engine.
#include "library/exports.hpp"

#include "engine/controls.hpp"
#include "engine/program.hpp"
#include "engine/table.hpp"
#include "util/text.hpp"

namespace {

using namespace clcache;
using engine::no_throw, engine::with;

/// The result would be handed to a plain clLinkProgram, and the driver would crash on our handle.
cl_int CL_API_CALL refuse_plain_compile(cl_program, cl_uint, const cl_device_id*, const char*,
                                        cl_uint, const cl_program*, const char**, engine::Notify,
                                        void*) {
    warn(
        "clCompileProgram cannot take a program from clcacheCreateProgramWithSource. Compile with "
        "`-include clcache/dropin.h`, or call clcacheCompileProgram and clcacheLinkProgram.");
    return CL_INVALID_OPERATION;
}

/// The layer's if it is active, else our own. Loaders pass this call to layers without a platform.
const engine::Controls& controls() {
    static const auto* const layers = static_cast<const engine::Controls*>(
        cl::below().clGetExtensionFunctionAddressForPlatform(nullptr, engine::layer_probe));
    return layers != nullptr ? *layers : engine::controls();
}

bool layer_is_active() {
    return &controls() != &engine::controls();
}

/// Null where the layer does the caching, so that no build is locked, stored or counted twice.
std::shared_ptr<Cache> process_cache() {
    return layer_is_active() ? nullptr : Cache::of_process();
}

cl_icd_dispatch api;           ///< for the functions that dropin.h substitutes
cl_icd_dispatch handle_table;  ///< for plain OpenCL calls on our handles

#ifndef _WIN32
[[gnu::constructor(101)]]  // in a static link, before the application's own constructors
#endif
void set_up() {
    constexpr auto direct = engine::KernelCalls::direct;
    cl::use_loader();
    engine::hook<process_cache>(api);
    handle_table = api;
    handle_table.clSetProgramReleaseCallback = no_throw<engine::set_release_callback>;
    handle_table.clBuildProgram = no_throw<with<direct, engine::build_program>>;
    handle_table.clCompileProgram = refuse_plain_compile;
    handle_table.clCreateKernel = no_throw<with<direct, engine::create_kernel>>;
    handle_table.clCreateKernelsInProgram = no_throw<with<direct, engine::create_kernels>>;
    engine::Program::handle_table = &handle_table;
}
#ifdef _WIN32
[[maybe_unused]] const bool is_set_up = (set_up(), true);
#endif

}  // namespace

cl_program CL_API_CALL clcacheCreateProgramWithSource(cl_context context, cl_uint count,
                                                      const char** strings, const size_t* lengths,
                                                      cl_int* errcode_ret) {
    return api.clCreateProgramWithSource(context, count, strings, lengths, errcode_ret);
}

cl_program CL_API_CALL clcacheCreateProgramWithIL(cl_context context, const void* il, size_t length,
                                                  cl_int* errcode_ret) {
    return api.clCreateProgramWithIL(context, il, length, errcode_ret);
}

cl_program CL_API_CALL clcacheCreateProgramWithBinary(cl_context context, cl_uint num_devices,
                                                      const cl_device_id* device_list,
                                                      const size_t* lengths,
                                                      const unsigned char** binaries,
                                                      cl_int* binary_status, cl_int* errcode_ret) {
    return api.clCreateProgramWithBinary(context, num_devices, device_list, lengths, binaries,
                                         binary_status, errcode_ret);
}

cl_int CL_API_CALL clcacheBuildProgram(cl_program program, cl_uint num_devices,
                                       const cl_device_id* device_list, const char* options,
                                       clcache_notify pfn_notify, void* user_data) {
    return api.clBuildProgram(program, num_devices, device_list, options, pfn_notify, user_data);
}

cl_int CL_API_CALL clcacheCompileProgram(cl_program program, cl_uint num_devices,
                                         const cl_device_id* device_list, const char* options,
                                         cl_uint num_input_headers, const cl_program* input_headers,
                                         const char** header_include_names,
                                         clcache_notify pfn_notify, void* user_data) {
    return api.clCompileProgram(program, num_devices, device_list, options, num_input_headers,
                                input_headers, header_include_names, pfn_notify, user_data);
}

cl_program CL_API_CALL clcacheLinkProgram(cl_context context, cl_uint num_devices,
                                          const cl_device_id* device_list, const char* options,
                                          cl_uint num_input_programs,
                                          const cl_program* input_programs,
                                          clcache_notify pfn_notify, void* user_data,
                                          cl_int* errcode_ret) {
    return api.clLinkProgram(context, num_devices, device_list, options, num_input_programs,
                             input_programs, pfn_notify, user_data, errcode_ret);
}

cl_kernel CL_API_CALL clcacheCreateKernel(cl_program program, const char* kernel_name,
                                          cl_int* errcode_ret) {
    return api.clCreateKernel(program, kernel_name, errcode_ret);
}

cl_int CL_API_CALL clcacheCreateKernelsInProgram(cl_program program, cl_uint num_kernels,
                                                 cl_kernel* kernels, cl_uint* num_kernels_ret) {
    return api.clCreateKernelsInProgram(program, num_kernels, kernels, num_kernels_ret);
}

cl_kernel CL_API_CALL clcacheCloneKernel(cl_kernel source_kernel, cl_int* errcode_ret) {
    return api.clCloneKernel(source_kernel, errcode_ret);
}

cl_int CL_API_CALL clcacheRetainKernel(cl_kernel kernel) {
    return api.clRetainKernel(kernel);
}

cl_int CL_API_CALL clcacheReleaseKernel(cl_kernel kernel) {
    return api.clReleaseKernel(kernel);
}

cl_int CL_API_CALL clcacheGetKernelInfo(cl_kernel kernel, cl_uint param_name,
                                        size_t param_value_size, void* param_value,
                                        size_t* param_value_size_ret) {
    return api.clGetKernelInfo(kernel, param_name, param_value_size, param_value,
                               param_value_size_ret);
}

cl_int CL_API_CALL clcacheGetKernelArgInfo(cl_kernel kernel, cl_uint arg_index, cl_uint param_name,
                                           size_t param_value_size, void* param_value,
                                           size_t* param_value_size_ret) {
    return api.clGetKernelArgInfo(kernel, arg_index, param_name, param_value_size, param_value,
                                  param_value_size_ret);
}

cl_int CL_API_CALL clcacheGetKernelWorkGroupInfo(cl_kernel kernel, cl_device_id device,
                                                 cl_uint param_name, size_t param_value_size,
                                                 void* param_value, size_t* param_value_size_ret) {
    return api.clGetKernelWorkGroupInfo(kernel, device, param_name, param_value_size, param_value,
                                        param_value_size_ret);
}

void* CL_API_CALL clcacheGetExtensionFunctionAddressForPlatform(cl_platform_id platform,
                                                                const char* func_name) {
    void* found = cl::below().clGetExtensionFunctionAddressForPlatform(platform, func_name);
    return found == nullptr || layer_is_active() ? found
                                                 : engine::extension_function(func_name, found);
}

clcache_outcome CL_API_CALL clcacheGetOutcome(cl_program program) {
    return controls().get_outcome(program);
}

cl_int CL_API_CALL clcacheSetCaching(cl_program program, cl_bool enabled) {
    return controls().set_caching(program, enabled);
}

clcache_cache CL_API_CALL clcacheOpen(const char* const* settings, cl_int* errcode_ret) {
    return controls().open(settings, errcode_ret);
}

void CL_API_CALL clcacheClose(clcache_cache cache) {
    controls().close(cache);
}

cl_program CL_API_CALL clcacheCreateProgramIn(clcache_cache cache, cl_context context,
                                              cl_uint count, const char** strings,
                                              const size_t* lengths, cl_int* errcode_ret) {
    return controls().create(cache, context, count, strings, lengths, errcode_ret);
}

cl_int CL_API_CALL clcacheGetCounters(clcache_cache cache, clcache_counters* counters) {
    return controls().get_counters(cache, counters);
}
