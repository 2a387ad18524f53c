// Kernels: where they come from, how long they keep their program, and what they answer.

#include <algorithm>

#include "engine/engine.hpp"
#include "engine/program.hpp"
#include "util/text.hpp"

namespace clcache::engine {
namespace {

/// For an object or library from the cache: how the one from source refused to give a kernel.
cl_int kernel_refusal(cl_program handle) {
    const std::shared_ptr<Program> program = Program::find(handle);
    const std::shared_ptr<const State> state = program ? program->state() : nullptr;
    if (!state || !state->is_served()) return CL_SUCCESS;
    cl_int refusal = CL_SUCCESS;
    for (const Build& build : state->builds) {
        refusal = build.served->answers().create_kernel_status;
        if (refusal == CL_SUCCESS) break;
    }
    return refusal;
}

/// What the kernel answered when it was built from source; null unless it comes from an entry.
std::shared_ptr<const KernelAnswers> recorded(cl_kernel kernel, cl_device_id device = nullptr) {
    const std::shared_ptr<Program> program = Program::of_kernel(kernel);
    if (!program) return nullptr;
    const std::shared_ptr<const State> state = program->state();
    if (!state->is_served() ||
        cl::info(kernel, CL_KERNEL_PROGRAM).as<cl_program>() != program->serving(*state)) {
        return nullptr;
    }
    const Build* build = device == nullptr ? &state->builds.front() : state->find(device);
    if (build == nullptr) build = state->find(cl::root_of(device));
    if (build == nullptr) return nullptr;
    return {build->served, build->served->kernel(cl::info(kernel, CL_KERNEL_FUNCTION_NAME).text())};
}

void adopt_kernel(KernelCalls calls, Program& program, cl_kernel kernel) {
    if (calls == KernelCalls::through_engine) return program.add_kernel(kernel);
    if (const std::shared_ptr<const State> state = program.state(); state->is_served())
        program.traits().behaviour().fix_kernel(kernel, state->builds.back().device);
}

}  // namespace

cl_kernel create_kernel(KernelCalls calls, cl_program handle, const char* name, cl_int* status) {
    if (const cl_int refusal = name != nullptr ? kernel_refusal(handle) : CL_SUCCESS;
        refusal != CL_SUCCESS) {
        if (status != nullptr) *status = refusal;
        return nullptr;
    }
    cl_kernel kernel = cl::below().clCreateKernel(serving_program_of(handle), name, status);
    if (const auto program = Program::find(handle); program && kernel != nullptr)
        adopt_kernel(calls, *program, kernel);
    return kernel;
}

cl_int create_kernels(KernelCalls calls, cl_program handle, cl_uint size, cl_kernel* kernels,
                      cl_uint* count) {
    if (const cl_int refusal = kernel_refusal(handle); refusal != CL_SUCCESS) {
        if (refusal != CL_INVALID_KERNEL_NAME) return refusal;
        if (count != nullptr) *count = 0;  // this driver takes it for a program without kernels
        return CL_SUCCESS;
    }
    const std::shared_ptr<Program> program = kernels != nullptr ? Program::find(handle) : nullptr;
    cl_uint made = 0;
    if (program && count == nullptr) count = &made;
    const cl_int status =
        cl::below().clCreateKernelsInProgram(serving_program_of(handle), size, kernels, count);
    for (cl_uint i = 0; program && status == CL_SUCCESS && i < std::min(size, *count); ++i)
        adopt_kernel(calls, *program, kernels[i]);
    return status;
}

cl_kernel clone_kernel(cl_kernel kernel, cl_int* status) {
    cl_kernel clone = cl::below().clCloneKernel(kernel, status);
    if (const auto program = Program::of_kernel(clone)) program->add_kernel(clone);
    return clone;
}

cl_int retain_kernel(cl_kernel kernel) {
    const cl_int status = cl::below().clRetainKernel(kernel);
    if (const auto program = status == CL_SUCCESS ? Program::of_kernel(kernel) : nullptr) {
        program->retain_kernel(kernel);
    }
    return status;
}

cl_int release_kernel(cl_kernel kernel) {
    // Count first: once the driver has freed it, another thread's kernel may get its address.
    const std::shared_ptr<Program> program = Program::of_kernel(kernel);
    if (program) program->release_kernel(kernel);
    return cl::below().clReleaseKernel(kernel);
}

cl_int get_kernel_info(cl_kernel kernel, cl_kernel_info name, size_t size, void* value,
                       size_t* size_ret) {
    if (const auto program = name == CL_KERNEL_PROGRAM ? Program::of_kernel(kernel) : nullptr) {
        return cl::Answer::of(program->handle()).give(size, value, size_ret);
    }
    if (const auto answers = name == CL_KERNEL_ATTRIBUTES ? recorded(kernel) : nullptr;
        answers && answers->attributes.status == CL_SUCCESS) {
        return answers->attributes.give(size, value, size_ret);
    }
    return cl::below().clGetKernelInfo(kernel, name, size, value, size_ret);
}

cl_int get_argument_info(cl_kernel kernel, cl_uint index, cl_kernel_arg_info name, size_t size,
                         void* value, size_t* size_ret) {
    const std::shared_ptr<const KernelAnswers> answers = recorded(kernel);
    if (!answers || answers->arguments.empty() || answers->arguments.front().status != CL_SUCCESS) {
        return cl::below().clGetKernelArgInfo(kernel, index, name, size, value, size_ret);
    }
    const size_t first = index * argument_queries.size();
    if (first + argument_queries.size() > answers->arguments.size()) {
        return Program::of_kernel(kernel)->traits().bad_index_is_bad_value ? CL_INVALID_VALUE
                                                                           : CL_INVALID_ARG_INDEX;
    }
    const auto query =
        static_cast<size_t>(std::ranges::find(argument_queries, name) - argument_queries.begin());
    if (query == argument_queries.size()) return CL_INVALID_VALUE;
    return answers->arguments[first + query].give(size, value, size_ret);
}

cl_int get_work_group_info(cl_kernel kernel, cl_device_id device, cl_kernel_work_group_info name,
                           size_t size, void* value, size_t* size_ret) {
    const cl_int status =
        cl::below().clGetKernelWorkGroupInfo(kernel, device, name, size, value, size_ret);
    // The largest group is a fact of the loaded code, and local memory depends on the arguments.
    if (status != CL_SUCCESS || !std::ranges::contains(work_group_queries, name) ||
        name == CL_KERNEL_WORK_GROUP_SIZE || name == CL_KERNEL_LOCAL_MEM_SIZE) {
        return status;
    }
    const std::shared_ptr<const KernelAnswers> answers = recorded(kernel, device);
    if (!answers) return status;
    const cl::Answer& answer = answers->work_group_info(name);
    return answer.status == CL_SUCCESS ? answer.give(size, value, size_ret) : status;
}

}  // namespace clcache::engine
