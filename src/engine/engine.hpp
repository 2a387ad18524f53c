// The program and kernel entry points, written once over `cl::below()`. Each has the signature of
// the OpenCL function that it is named after, and passes on what it does not know.
#pragma once

#include "engine/cache.hpp"
#include "engine/notify.hpp"

namespace clcache::engine {

/// With a null cache these give the driver's own program.
cl_program create_with_source(const std::shared_ptr<Cache>& cache, cl_context context,
                              cl_uint count, const char** strings, const size_t* lengths,
                              cl_int* status);
cl_program create_with_il(const std::shared_ptr<Cache>& cache, cl_context context, const void* il,
                          size_t size, cl_int* status);
/// A binary that is native code already gives the driver's own program, and opens no cache.
cl_program create_with_binary(const std::function<std::shared_ptr<Cache>()>& get_cache,
                              cl_context context, cl_uint count, const cl_device_id* devices,
                              const size_t* sizes, const unsigned char** binaries, cl_int* statuses,
                              cl_int* status);
/// Makes a program that the driver created from IL known to the engine.
cl_program adopt_il(const std::shared_ptr<Cache>& cache, cl_program program, const void* il,
                    size_t size);
cl_program link_program(const std::shared_ptr<Cache>& cache, cl_context context,
                        cl_uint device_count, const cl_device_id* devices, const char* options,
                        cl_uint input_count, const cl_program* inputs, Notify notify, void* data,
                        cl_int* status);

cl_int retain_program(cl_program handle);
cl_int release_program(cl_program handle);
cl_int set_specialization_constant(cl_program handle, cl_uint id, size_t size, const void* value);
cl_int set_release_callback(cl_program handle, Notify notify, void* data);

/// With the one call alone, the application's calls on kernels go straight to the driver. The
/// engine then never sees a kernel again, so the kernel does not keep the handle alive.
enum class KernelCalls { through_engine, direct };

cl_int build_program(KernelCalls calls, cl_program handle, cl_uint device_count,
                     const cl_device_id* devices, const char* options, Notify notify, void* data);
cl_int compile_program(cl_program handle, cl_uint device_count, const cl_device_id* devices,
                       const char* options, cl_uint header_count, const cl_program* headers,
                       const char** header_names, Notify notify, void* data);

cl_int get_program_info(cl_program handle, cl_program_info name, size_t size, void* value,
                        size_t* size_ret);
cl_int get_build_info(cl_program handle, cl_device_id device, cl_program_build_info name,
                      size_t size, void* value, size_t* size_ret);

cl_kernel create_kernel(KernelCalls calls, cl_program handle, const char* name, cl_int* status);
cl_int create_kernels(KernelCalls calls, cl_program handle, cl_uint size, cl_kernel* kernels,
                      cl_uint* count);
cl_kernel clone_kernel(cl_kernel kernel, cl_int* status);
cl_int retain_kernel(cl_kernel kernel);
cl_int release_kernel(cl_kernel kernel);
cl_int get_kernel_info(cl_kernel kernel, cl_kernel_info name, size_t size, void* value,
                       size_t* size_ret);
cl_int get_argument_info(cl_kernel kernel, cl_uint index, cl_kernel_arg_info name, size_t size,
                         void* value, size_t* size_ret);
cl_int get_work_group_info(cl_kernel kernel, cl_device_id device, cl_kernel_work_group_info name,
                           size_t size, void* value, size_t* size_ret);

/// Given the driver's extension function, returns it or, if it takes a program, its stand-in.
void* extension_function(const char* name, void* found);

/// No exception crosses into C. Past the engine's own fallbacks, only lack of memory is left.
template <auto function>
struct NoThrow;
template <class Result, class... Arguments, Result (*function)(Arguments...)>
struct NoThrow<function> {
    static Result CL_API_CALL call(Arguments... arguments) {
        try {
            return function(arguments...);
        } catch (const std::exception&) {
            if constexpr (std::is_same_v<Result, cl_int>) {
                return CL_OUT_OF_HOST_MEMORY;
            } else {
                (set_status(arguments), ...);
                return nullptr;
            }
        }
    }

private:
    static void set_status(auto argument) {
        if constexpr (std::is_same_v<decltype(argument), cl_int*>) {
            if (argument != nullptr) *argument = CL_OUT_OF_HOST_MEMORY;
        }
    }
};
template <auto function>
constexpr auto no_throw = &NoThrow<function>::call;

}  // namespace clcache::engine
