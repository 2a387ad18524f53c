#pragma once

#include "engine/engine.hpp"

namespace clcache::engine {

template <auto cache, auto function, class... Rest>
cl_program with_cache(cl_context context, Rest... rest) {
    return function(cache(), context, rest...);
}

/// Points a table's calls on programs and kernels at the engine. New programs use `cache()`.
template <auto cache>
void hook(cl_icd_dispatch& table) {
    table.clCreateProgramWithSource = shielded<
        with_cache<cache, create_with_source, cl_uint, const char**, const size_t*, cl_int*>>;
    table.clCreateProgramWithIL =
        shielded<with_cache<cache, create_with_il, const void*, size_t, cl_int*>>;
    table.clLinkProgram =
        shielded<with_cache<cache, link_program, cl_uint, const cl_device_id*, const char*, cl_uint,
                            const cl_program*, Notify, void*, cl_int*>>;
    table.clRetainProgram = shielded<retain_program>;
    table.clReleaseProgram = shielded<release_program>;
    table.clSetProgramSpecializationConstant = shielded<set_specialization_constant>;
    table.clBuildProgram = shielded<build_program>;
    table.clCompileProgram = shielded<compile_program>;
    table.clGetProgramInfo = shielded<get_program_info>;
    table.clGetProgramBuildInfo = shielded<get_build_info>;
    table.clCreateKernel = shielded<create_kernel>;
    table.clCreateKernelsInProgram = shielded<create_kernels>;
    table.clCloneKernel = shielded<clone_kernel>;
    table.clRetainKernel = shielded<retain_kernel>;
    table.clReleaseKernel = shielded<release_kernel>;
    table.clGetKernelInfo = shielded<get_kernel_info>;
    table.clGetKernelArgInfo = shielded<get_argument_info>;
    table.clGetKernelWorkGroupInfo = shielded<get_work_group_info>;
}

}  // namespace clcache::engine
