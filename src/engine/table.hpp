#pragma once

#include "engine/engine.hpp"

namespace clcache::engine {

/// Gives `function` its first argument: `first`, or else what that returns at each call.
template <auto first, auto function>
struct Bound;
template <auto first, class Result, class First, class... Rest, Result (*function)(First, Rest...)>
struct Bound<first, function> {
    static Result call(Rest... rest) {
        if constexpr (std::is_convertible_v<decltype(first), First>) {
            return function(first, rest...);
        } else {
            return function(first(), rest...);
        }
    }
};
template <auto first, auto function>
constexpr auto with = &Bound<first, function>::call;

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
    constexpr KernelCalls calls = KernelCalls::through_engine;
    table.clCreateProgramWithSource = entry_point<below, with<cache, create_with_source>>;
    table.clCreateProgramWithIL = entry_point<below, with<cache, create_with_il>>;
    table.clCreateProgramWithBinary = entry_point<below, with<cache, create_with_binary>>;
    table.clLinkProgram = entry_point<below, with<cache, link_program>>;
    table.clRetainProgram = entry_point<below, retain_program>;
    table.clReleaseProgram = entry_point<below, release_program>;
    table.clSetProgramSpecializationConstant = entry_point<below, set_specialization_constant>;
    table.clBuildProgram = entry_point<below, with<calls, build_program>>;
    table.clCompileProgram = entry_point<below, compile_program>;
    table.clGetProgramInfo = entry_point<below, get_program_info>;
    table.clGetProgramBuildInfo = entry_point<below, get_build_info>;
    table.clCreateKernel = entry_point<below, with<calls, create_kernel>>;
    table.clCreateKernelsInProgram = entry_point<below, with<calls, create_kernels>>;
    table.clCloneKernel = entry_point<below, clone_kernel>;
    table.clRetainKernel = entry_point<below, retain_kernel>;
    table.clReleaseKernel = entry_point<below, release_kernel>;
    table.clGetKernelInfo = entry_point<below, get_kernel_info>;
    table.clGetKernelArgInfo = entry_point<below, get_argument_info>;
    table.clGetKernelWorkGroupInfo = entry_point<below, get_work_group_info>;
}

}  // namespace clcache::engine
