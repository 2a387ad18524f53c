#pragma once

#include "engine/engine.hpp"

namespace clcache::engine {

template <auto cache, auto function, class... Rest>
cl_program with_cache(cl_context context, Rest... rest) {
    return function(cache(), context, rest...);
}

/// Makes `function` call OpenCL through the table `*below`.
template <const cl_icd_dispatch* below, auto function>
struct Scoped;
template <const cl_icd_dispatch* below, class Result, class... Arguments,
          Result(CL_API_CALL* function)(Arguments...)>
struct Scoped<below, function> {
    static Result CL_API_CALL call(Arguments... arguments) {
        const cl::TableScope scope(*below);
        return function(arguments...);
    }
};
template <const cl_icd_dispatch* below, auto function>
constexpr auto entry_point = &Scoped<below, no_throw<function>>::call;

/// Points a table's calls on programs and kernels at the engine, which calls `*below` in turn. New
/// programs use `cache()`.
template <auto cache, const cl_icd_dispatch* below = &cl::process_table>
void hook(cl_icd_dispatch& table) {
    table.clCreateProgramWithSource =
        entry_point<below, with_cache<cache, create_with_source, cl_uint, const char**,
                                      const size_t*, cl_int*>>;
    table.clCreateProgramWithIL =
        entry_point<below, with_cache<cache, create_with_il, const void*, size_t, cl_int*>>;
    table.clLinkProgram =
        entry_point<below,
                    with_cache<cache, link_program, cl_uint, const cl_device_id*, const char*,
                               cl_uint, const cl_program*, Notify, void*, cl_int*>>;
    table.clRetainProgram = entry_point<below, retain_program>;
    table.clReleaseProgram = entry_point<below, release_program>;
    table.clSetProgramSpecializationConstant = entry_point<below, set_specialization_constant>;
    table.clBuildProgram = entry_point<below, build_program>;
    table.clCompileProgram = entry_point<below, compile_program>;
    table.clGetProgramInfo = entry_point<below, get_program_info>;
    table.clGetProgramBuildInfo = entry_point<below, get_build_info>;
    table.clCreateKernel = entry_point<below, create_kernel>;
    table.clCreateKernelsInProgram = entry_point<below, create_kernels>;
    table.clCloneKernel = entry_point<below, clone_kernel>;
    table.clRetainKernel = entry_point<below, retain_kernel>;
    table.clReleaseKernel = entry_point<below, release_kernel>;
    table.clGetKernelInfo = entry_point<below, get_kernel_info>;
    table.clGetKernelArgInfo = entry_point<below, get_argument_info>;
    table.clGetKernelWorkGroupInfo = entry_point<below, get_work_group_info>;
}

}  // namespace clcache::engine
