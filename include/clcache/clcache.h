/* clcache: a program binary cache for OpenCL.
 *
 * The first functions each have the signature, results and ownership rules of the OpenCL function
 * whose name starts with "cl" where this one starts with "clcache". All are thread-safe, and all
 * accept objects that did not come from clcache. Trouble with the cache is never an error: the
 * program is then built as usual. */
#ifndef CLCACHE_CLCACHE_H
#define CLCACHE_CLCACHE_H

#include <CL/cl.h>

/* Only clcache's own build defines this, to export the functions. It is no dllimport for others,
 * because under <clcache/dropin.h> they are also declared by <CL/cl.h>. */
#ifndef CLCACHE_API
#define CLCACHE_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* The one call. A plain clBuildProgram on the result is cached, and every other call that takes the
 * program as its first argument works as usual, except clCompileProgram. Release the result with
 * clReleaseProgram. */
CLCACHE_API cl_program CL_API_CALL clcacheCreateProgramWithSource(cl_context context, cl_uint count,
                                                                  const char** strings,
                                                                  const size_t* lengths,
                                                                  cl_int* errcode_ret);
CLCACHE_API cl_program CL_API_CALL clcacheCreateProgramWithIL(cl_context context, const void* il,
                                                              size_t length, cl_int* errcode_ret);
/* Cached where the binary is IR that the driver has yet to compile, such as PTX or SPIR. */
CLCACHE_API cl_program CL_API_CALL clcacheCreateProgramWithBinary(
    cl_context context, cl_uint num_devices, const cl_device_id* device_list, const size_t* lengths,
    const unsigned char** binaries, cl_int* binary_status, cl_int* errcode_ret);

/* The twins, for calls that a loader would not send to clcache. Use all of them or none:
 * <clcache/dropin.h> renames them in a whole code base. They add separate compilation, and make
 * kernels answer every query as they would after a build from source. */

typedef void(CL_CALLBACK* clcache_notify)(cl_program program, void* user_data);

CLCACHE_API cl_int CL_API_CALL clcacheBuildProgram(cl_program program, cl_uint num_devices,
                                                   const cl_device_id* device_list,
                                                   const char* options, clcache_notify pfn_notify,
                                                   void* user_data);
CLCACHE_API cl_int CL_API_CALL clcacheCompileProgram(cl_program program, cl_uint num_devices,
                                                     const cl_device_id* device_list,
                                                     const char* options, cl_uint num_input_headers,
                                                     const cl_program* input_headers,
                                                     const char** header_include_names,
                                                     clcache_notify pfn_notify, void* user_data);
CLCACHE_API cl_program CL_API_CALL clcacheLinkProgram(
    cl_context context, cl_uint num_devices, const cl_device_id* device_list, const char* options,
    cl_uint num_input_programs, const cl_program* input_programs, clcache_notify pfn_notify,
    void* user_data, cl_int* errcode_ret);

CLCACHE_API cl_kernel CL_API_CALL clcacheCreateKernel(cl_program program, const char* kernel_name,
                                                      cl_int* errcode_ret);
CLCACHE_API cl_int CL_API_CALL clcacheCreateKernelsInProgram(cl_program program,
                                                             cl_uint num_kernels,
                                                             cl_kernel* kernels,
                                                             cl_uint* num_kernels_ret);
CLCACHE_API cl_kernel CL_API_CALL clcacheCloneKernel(cl_kernel source_kernel, cl_int* errcode_ret);
CLCACHE_API cl_int CL_API_CALL clcacheRetainKernel(cl_kernel kernel);
CLCACHE_API cl_int CL_API_CALL clcacheReleaseKernel(cl_kernel kernel);
CLCACHE_API cl_int CL_API_CALL clcacheGetKernelInfo(cl_kernel kernel, cl_uint param_name,
                                                    size_t param_value_size, void* param_value,
                                                    size_t* param_value_size_ret);
CLCACHE_API cl_int CL_API_CALL clcacheGetKernelArgInfo(cl_kernel kernel, cl_uint arg_index,
                                                       cl_uint param_name, size_t param_value_size,
                                                       void* param_value,
                                                       size_t* param_value_size_ret);
CLCACHE_API cl_int CL_API_CALL clcacheGetKernelWorkGroupInfo(cl_kernel kernel, cl_device_id device,
                                                             cl_uint param_name,
                                                             size_t param_value_size,
                                                             void* param_value,
                                                             size_t* param_value_size_ret);

CLCACHE_API void* CL_API_CALL clcacheGetExtensionFunctionAddressForPlatform(cl_platform_id platform,
                                                                            const char* func_name);

/* Beyond OpenCL: what became of a build. */

typedef enum clcache_outcome {
    CLCACHE_NOT_BUILT,
    CLCACHE_HIT,
    CLCACHE_MISS,
    CLCACHE_UNCACHED /* also for any program that clcache does not know */
} clcache_outcome;

/* Of the program's last build, compile or link. */
CLCACHE_API clcache_outcome CL_API_CALL clcacheGetOutcome(cl_program program);

/* With CL_FALSE, the program's later builds neither read nor fill the cache. */
CLCACHE_API cl_int CL_API_CALL clcacheSetCaching(cl_program program, cl_bool enabled);

/* A cache with settings of its own, for a library inside someone else's process. Wherever one is
 * asked for, NULL means the process's own. */

typedef struct clcache_cache_object* clcache_cache;

/* `settings` holds names, as in clcache.toml, each followed by its value, and ends with NULL:
 * {"dir", "/var/cache/app", "record", "0", NULL}. The rest are the user's. A bad one is described
 * on standard error, and gives CL_INVALID_VALUE. */
CLCACHE_API clcache_cache CL_API_CALL clcacheOpen(const char* const* settings, cl_int* errcode_ret);
/* Its programs stay valid. */
CLCACHE_API void CL_API_CALL clcacheClose(clcache_cache cache);
/* As clcacheCreateProgramWithSource. A link uses the cache of its first input. */
CLCACHE_API cl_program CL_API_CALL clcacheCreateProgramIn(clcache_cache cache, cl_context context,
                                                          cl_uint count, const char** strings,
                                                          const size_t* lengths,
                                                          cl_int* errcode_ret);

typedef struct clcache_counters {
    cl_ulong hits;
    cl_ulong misses;
    cl_ulong uncached;
    double seconds_saved;
} clcache_counters;

/* Of this process's builds through that cache. */
CLCACHE_API cl_int CL_API_CALL clcacheGetCounters(clcache_cache cache, clcache_counters* counters);

/* Builds in the background. End each with exactly one call to clcacheFinishBuild or
 * clcacheCancelBuild, which frees the handle. At exit, a Linux process waits for all builds that
 * were not cancelled before they started. Windows ends them with the process. */

typedef struct clcache_build_object* clcache_build;

/* Queues a clBuildProgram, and holds the program until that has ended. Builds start in order, on
 * all cores but one. */
CLCACHE_API clcache_build CL_API_CALL clcacheStartBuild(cl_program program, cl_uint num_devices,
                                                        const cl_device_id* device_list,
                                                        const char* options, cl_int* errcode_ret);
CLCACHE_API cl_bool CL_API_CALL clcacheIsBuildDone(clcache_build build);
/* Waits, and returns what clBuildProgram returned. */
CLCACHE_API cl_int CL_API_CALL clcacheFinishBuild(clcache_build build);
/* Returns at once. A build that has not started never will. No driver can stop one that has, so it
 * runs on, and its result is stored. */
CLCACHE_API void CL_API_CALL clcacheCancelBuild(clcache_build build);

#ifdef __cplusplus
}
#endif

#endif
