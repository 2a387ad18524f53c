#include "compile/answers.hpp"

#include "util/text.hpp"

namespace clcache::compile {

KernelAnswers record_kernel(cl_kernel kernel, cl_device_id device, const driver::Traits& traits) {
    KernelAnswers answers;
    answers.name = cl::info(kernel, CL_KERNEL_FUNCTION_NAME).text();
    if (!traits.fragile_attributes) answers.attributes = cl::info(kernel, CL_KERNEL_ATTRIBUTES);
    for (const cl_kernel_work_group_info name : work_group_queries) {
        answers.work_group.push_back(
            cl::ask(cl::below().clGetKernelWorkGroupInfo, kernel, device, name));
    }
    const auto count = cl::info(kernel, CL_KERNEL_NUM_ARGS).as<cl_uint>();
    for (cl_uint index = 0; index < count; ++index) {
        for (const cl_kernel_arg_info name : argument_queries) {
            answers.arguments.push_back(
                cl::ask(cl::below().clGetKernelArgInfo, kernel, index, name));
            if (answers.arguments.front().status != CL_SUCCESS) return answers;  // there is none
        }
    }
    return answers;
}

Answers record_answers(cl_program program, cl_device_id device, const driver::Traits& traits,
                       std::string_view binary) {
    Answers answers{
        .options = cl::info(program, device, CL_PROGRAM_BUILD_OPTIONS),
        .log = cl::info(program, device, CL_PROGRAM_BUILD_LOG),
        .binary_type = cl::info(program, device, CL_PROGRAM_BINARY_TYPE),
        .global_variable_size =
            cl::info(program, device, CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE),
    };
    if (answers.is_executable() && traits.longest_listed_name != SIZE_MAX) {
        const std::vector<std::string> names = traits.behaviour().kernel_names_in(binary);
        answers.kernel_count = cl::Answer::of(names.size());
        answers.kernel_names = cl::Answer::of_text(join(names, ";"));
        return answers;
    }
    answers.kernel_count = cl::info(program, CL_PROGRAM_NUM_KERNELS);
    if (answers.kernel_count.as<size_t>() > 0) {  // a driver may crash on a list of no names
        answers.kernel_names = cl::info(program, CL_PROGRAM_KERNEL_NAMES);
    } else if (!answers.is_executable() && !traits.create_kernel_loads_objects) {
        const cl::Handle none(
            cl::below().clCreateKernel(program, "clcache", &answers.create_kernel_status));
    }
    return answers;
}

std::vector<KernelAnswers> record_kernels(cl_program program, cl_device_id device,
                                          const driver::Traits& traits,
                                          const std::vector<std::string>& names) {
    std::vector<KernelAnswers> kernels;
    for (const std::string& name : names) {
        cl_int status = CL_SUCCESS;
        const cl::Handle kernel(cl::below().clCreateKernel(program, name.c_str(), &status));
        // Some drivers list kernels that they refuse to create, as they will after a hit.
        if (kernel) kernels.push_back(record_kernel(kernel.get(), device, traits));
        if (cl::is_shortage(status)) throw cl::Error(status, "clCreateKernel");
    }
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

}  // namespace clcache::compile
