// Prints all that an application can learn about a program and its kernels.
#pragma once

#include <functional>
#include <map>

#include "common.hpp"

inline const Machine* machine = nullptr;

inline void note(const std::string& label, const std::string& value) {
    std::printf("%s: %s\n", label.c_str(), value.c_str());
    std::fflush(stdout);
}
inline void note(const std::string& label, long value) {
    note(label, std::to_string(value));
}

constexpr cl_uint no_such_query = 0x7777;
using Names = std::initializer_list<cl_uint>;
using Query = std::function<cl_int(size_t, void*, size_t*)>;

inline std::string answer(const Query& query, bool text) {
    size_t size = 0;
    if (const cl_int status = query(0, nullptr, &size); status != CL_SUCCESS)
        return "error " + std::to_string(status);
    std::string bytes(size, '\0');
    if (const cl_int status = size > 0 ? query(size, bytes.data(), nullptr) : CL_SUCCESS;
        status != CL_SUCCESS) {
        return "late error " + std::to_string(status);
    }
    std::string shown;
    for (const char c : bytes)
        shown +=
            text ? std::string(c == 0 ? "\\0" : std::string(1, c)) : std::to_string(c & 255) + ' ';
    if (size > 1)
        shown += " | short buffer: " + std::to_string(query(size - 1, bytes.data(), nullptr));
    return shown;
}

template <class T>
T value_of(const Query& query) {
    T value{};
    query(sizeof(T), &value, nullptr);  // NOLINT(bugprone-sizeof-expression): handles are pointers
    return value;
}

inline Query program_query(cl_program program, cl_uint name) {
    return [=](size_t size, void* value, size_t* out) {
        return clGetProgramInfo(program, name, size, value, out);
    };
}
inline Query build_query(cl_program program, cl_device_id device, cl_uint name) {
    return [=](size_t size, void* value, size_t* out) {
        return clGetProgramBuildInfo(program, device, name, size, value, out);
    };
}
inline Query kernel_query(cl_kernel kernel, cl_uint name) {
    return [=](size_t size, void* value, size_t* out) {
        return clGetKernelInfo(kernel, name, size, value, out);
    };
}

inline bool is_platform(const char* name) {
    return machine->platform_name().starts_with(name);
}

inline void show_program(const std::string& label, cl_program program) {
    std::printf("== %s\n", label.c_str());
    for (const cl_uint name :
         Names{CL_PROGRAM_REFERENCE_COUNT, CL_PROGRAM_NUM_DEVICES, CL_PROGRAM_SOURCE,
               CL_PROGRAM_NUM_KERNELS, CL_PROGRAM_KERNEL_NAMES, CL_PROGRAM_IL,
               CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT, CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT,
               no_such_query}) {
        // These crash the driver, with or without a cache.
        size_t kernels = 0;
        if (name == CL_PROGRAM_KERNEL_NAMES) {
            const cl_int status =
                program_query(program, CL_PROGRAM_NUM_KERNELS)(sizeof kernels, &kernels, nullptr);
            if (is_platform("NVIDIA") ? kernels == 0 : is_platform("AMD") && status != CL_SUCCESS)
                continue;
        }
        note("program " + std::to_string(name),
             answer(program_query(program, name),
                    name == CL_PROGRAM_SOURCE || name == CL_PROGRAM_KERNEL_NAMES));
    }
    note("its context",
         value_of<cl_context>(program_query(program, CL_PROGRAM_CONTEXT)) == machine->context
             ? "ours"
             : "another");
    std::vector<cl_device_id> own(machine->devices.size() + 8);
    program_query(program, CL_PROGRAM_DEVICES)(own.size() * sizeof(cl_device_id), own.data(),
                                               nullptr);
    for (cl_device_id device : machine->devices) {
        note("has the device", static_cast<long>(std::ranges::count(own, device)));
        for (const cl_uint name :
             Names{CL_PROGRAM_BUILD_STATUS, CL_PROGRAM_BUILD_OPTIONS, CL_PROGRAM_BUILD_LOG,
                   CL_PROGRAM_BINARY_TYPE, CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE,
                   no_such_query}) {
            const bool text = name == CL_PROGRAM_BUILD_OPTIONS || name == CL_PROGRAM_BUILD_LOG;
            note("build " + std::to_string(name), answer(build_query(program, device, name), text));
        }
    }
}

inline void show_work_groups(cl_kernel kernel, cl_device_id device) {
    for (cl_uint name = CL_KERNEL_WORK_GROUP_SIZE; name <= CL_KERNEL_GLOBAL_WORK_SIZE; ++name) {
        const Query query = [=](size_t size, void* value, size_t* out) {
            return clGetKernelWorkGroupInfo(kernel, device, name, size, value, out);
        };
        note("group " + std::to_string(name), answer(query, false));
    }
}

inline void show_kernel(cl_kernel kernel, cl_program program, cl_device_id device) {
    for (const cl_uint name :
         Names{CL_KERNEL_FUNCTION_NAME, CL_KERNEL_NUM_ARGS, CL_KERNEL_REFERENCE_COUNT,
               CL_KERNEL_ATTRIBUTES, no_such_query}) {
        if (name == CL_KERNEL_ATTRIBUTES && is_platform("Oclgrind"))
            continue;  // it reads freed memory
        note("kernel " + std::to_string(name),
             answer(kernel_query(kernel, name),
                    name == CL_KERNEL_FUNCTION_NAME || name == CL_KERNEL_ATTRIBUTES));
    }
    note("its program", value_of<cl_program>(kernel_query(kernel, CL_KERNEL_PROGRAM)) == program
                            ? "ours"
                            : "another");
    const auto arguments = value_of<cl_uint>(kernel_query(kernel, CL_KERNEL_NUM_ARGS));
    for (cl_uint index = 0; index <= arguments; ++index) {
        for (const cl_uint name :
             Names{CL_KERNEL_ARG_ADDRESS_QUALIFIER, CL_KERNEL_ARG_ACCESS_QUALIFIER,
                   CL_KERNEL_ARG_TYPE_NAME, CL_KERNEL_ARG_TYPE_QUALIFIER, CL_KERNEL_ARG_NAME,
                   no_such_query}) {
            if (index == arguments && name == no_such_query)
                continue;  // two mistakes: either error is right
            const Query query = [=](size_t size, void* value, size_t* out) {
                return clGetKernelArgInfo(kernel, index, name, size, value, out);
            };
            note("argument " + std::to_string(name),
                 answer(query, name == CL_KERNEL_ARG_TYPE_NAME || name == CL_KERNEL_ARG_NAME));
        }
    }
    show_work_groups(kernel, device);
}

inline void show_all(const std::string& label, cl_program program) {
    show_program(label, program);
    cl_int status = CL_SUCCESS;
    note("an unknown kernel", clCreateKernel(program, "absent", &status) == nullptr ? status : 1);
    const auto type = value_of<cl_program_binary_type>(
        build_query(program, machine->devices[0], CL_PROGRAM_BINARY_TYPE));
    if (type == CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT || type == CL_PROGRAM_BINARY_TYPE_LIBRARY)
        return;  // drivers crash
    size_t listed = 0;
    if (is_platform("AMD") && program_query(program, CL_PROGRAM_NUM_KERNELS)(sizeof listed, &listed,
                                                                             nullptr) != CL_SUCCESS)
        return;  // it would crash too
    cl_uint count = 0;
    status = clCreateKernelsInProgram(program, 0, nullptr, &count);
    note("counting kernels", std::to_string(status) + ' ' + std::to_string(count));
    if (status != CL_SUCCESS || count == 0) return;
    std::vector<cl_kernel> kernels(count);
    if (count > 1)
        note("too little room", clCreateKernelsInProgram(program, 1, kernels.data(), nullptr));
    check(clCreateKernelsInProgram(program, count, kernels.data(), nullptr),
          "clCreateKernelsInProgram");
    note("references with kernels",
         answer(program_query(program, CL_PROGRAM_REFERENCE_COUNT), false));
    std::map<std::string, cl_kernel> by_name;
    for (cl_kernel kernel : kernels) {
        const std::string name = answer(kernel_query(kernel, CL_KERNEL_FUNCTION_NAME), true);
        note("in order", name);
        by_name[name] = kernel;
    }
    for (const auto& [name, kernel] : by_name) {
        show_kernel(kernel, program, machine->devices[0]);
        clReleaseKernel(kernel);
    }
}
