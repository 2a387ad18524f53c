#include "engine/answers.hpp"

namespace clcache::engine {

KernelAnswers record_kernel(cl_kernel kernel, cl_device_id device) {
    KernelAnswers answers;
    answers.name = cl::info(kernel, CL_KERNEL_FUNCTION_NAME).text();
    auto* platform = cl::info(device, CL_DEVICE_PLATFORM).as<cl_platform_id>();
    if (!driver::traits_for(cl::info(platform, CL_PLATFORM_NAME).text(), true).fragile_attributes) {
        answers.attributes = cl::info(kernel, CL_KERNEL_ATTRIBUTES);
    }
    for (const cl_kernel_work_group_info name : work_group_queries) {
        answers.work_group.push_back(
            cl::ask(cl::below.clGetKernelWorkGroupInfo, kernel, device, name));
    }
    const auto count = cl::info(kernel, CL_KERNEL_NUM_ARGS).as<cl_uint>();
    for (cl_uint index = 0; index < count; ++index) {
        for (const cl_kernel_arg_info name : argument_queries) {
            answers.arguments.push_back(cl::ask(cl::below.clGetKernelArgInfo, kernel, index, name));
            if (answers.arguments.front().status != CL_SUCCESS) return answers;  // there is none
        }
    }
    return answers;
}

Answers record_answers(cl_program program, cl_device_id device) {
    Answers answers{
        .options = cl::info(program, device, CL_PROGRAM_BUILD_OPTIONS),
        .log = cl::info(program, device, CL_PROGRAM_BUILD_LOG),
        .binary_type = cl::info(program, device, CL_PROGRAM_BINARY_TYPE),
        .global_variable_size =
            cl::info(program, device, CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE),
        .kernel_count = cl::info(program, CL_PROGRAM_NUM_KERNELS),
    };
    // NVIDIA's driver crashes when asked for the names of no kernels.
    if (answers.kernel_count.as<size_t>() > 0)
        answers.kernel_names = cl::info(program, CL_PROGRAM_KERNEL_NAMES);
    if (answers.binary_type.as<cl_program_binary_type>() != CL_PROGRAM_BINARY_TYPE_EXECUTABLE &&
        answers.kernel_count.as<size_t>() == 0) {
        const cl::Handle none(
            cl::below.clCreateKernel(program, "clcache", &answers.create_kernel_status));
    }
    return answers;
}

std::vector<KernelAnswers> record_kernels(cl_program program, cl_device_id device) {
    std::vector<KernelAnswers> kernels;
    if (cl::info(program, CL_PROGRAM_NUM_KERNELS).as<size_t>() == 0) return kernels;
    for (const auto& kernel : cl::kernels_of(program))
        kernels.push_back(record_kernel(kernel.get(), device));
    return kernels;
}

cl::Answer without_salt(cl::Answer options, const std::string& salt) {
    if (salt.empty()) return options;
    // The driver may have dropped the space that the salt starts with.
    for (const std::string& form : {salt, salt.substr(1)}) {
        if (const size_t at = options.bytes.find(form); at != std::string::npos) {
            options.bytes.erase(at, form.size());
        }
    }
    return options;
}

}  // namespace clcache::engine
