// What the test programs share. They use plain OpenCL only.
#pragma once

#include <CL/cl.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <string>
#include <thread>
#include <vector>

inline void check(cl_int status, const char* what) {
    if (status == CL_SUCCESS) return;
    std::fprintf(stderr, "%s failed with error %d\n", what, status);
    std::exit(3);
}

inline std::string read_file(const std::string& path) {
    std::ostringstream text;
    text << std::ifstream(path, std::ios::binary).rdbuf();
    return text.str();
}

/// All devices of the first platform, in one context.
struct Machine {
    using Listener = void(CL_CALLBACK*)(const char*, const void*, size_t, void*);

    cl_platform_id platform = nullptr;
    std::vector<cl_device_id> devices = std::vector<cl_device_id>(8);
    cl_context context = nullptr;

    explicit Machine(Listener listener = nullptr) {
        cl_uint count = 0;
        cl_int status = CL_SUCCESS;
        check(clGetPlatformIDs(1, &platform, nullptr), "clGetPlatformIDs");
        check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 8, devices.data(), &count),
              "clGetDeviceIDs");
        devices.resize(count);
        context = clCreateContext(nullptr, count, devices.data(), listener, nullptr, &status);
        check(status, "clCreateContext");
    }

    cl_program program(const std::string& source) const {
        const char* text = source.c_str();
        const size_t size = source.size();
        cl_int status = CL_SUCCESS;
        cl_program made = clCreateProgramWithSource(context, 1, &text, &size, &status);
        check(status, "clCreateProgramWithSource");
        return made;
    }

    /// One letter for each argument after the first: image, local memory, sampler or pair of ints.
    std::string other_arguments;

    void set_other_arguments(cl_kernel kernel) const {
        std::array<cl_int, 16> numbers = {3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18};
        const cl_image_format format = {CL_RGBA, CL_SIGNED_INT32};
        const cl_image_desc shape = {
            .image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 2, .image_height = 2};
        cl_uint index = 0;
        for (const char kind : other_arguments) {
            void* object = nullptr;
            if (kind == 'i')
                object = clCreateImage(context, CL_MEM_COPY_HOST_PTR, &format, &shape,
                                       numbers.data(), nullptr);
            if (kind == 's')
                object = clCreateSampler(context, CL_FALSE, CL_ADDRESS_CLAMP_TO_EDGE,
                                         CL_FILTER_NEAREST, nullptr);
            const void* value = kind == 'l'   ? nullptr
                                : kind == 'p' ? static_cast<void*>(numbers.data())
                                              : &object;
            check(clSetKernelArg(kernel, ++index, kind == 'l' ? 4096 : 8, value), "clSetKernelArg");
        }
    }

    /// PoCL may let go of a launched kernel only after clFinish has returned. Until then it counts
    /// as a reference, and its program cannot be built again.
    bool outwait_launches = false;

    static cl_uint references(cl_kernel kernel) {
        cl_uint count = 0;
        check(clGetKernelInfo(kernel, CL_KERNEL_REFERENCE_COUNT, sizeof count, &count, nullptr),
              "clGetKernelInfo");
        return count;
    }

    /// Launches a kernel whose first argument is a buffer of ints, and shows the first four.
    std::string launch(cl_kernel kernel, size_t device = 0, size_t group = 4) const {
        std::vector<int> numbers(1024);
        const size_t bytes = numbers.size() * sizeof(int);
        const size_t items = group == 0 ? 64 : group;
        cl_int status = CL_SUCCESS;
        cl_command_queue queue = clCreateCommandQueue(context, devices.at(device), 0, &status);
        check(status, "clCreateCommandQueue");
        cl_mem buffer =
            clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, bytes, numbers.data(), &status);
        check(status, "clCreateBuffer");
        check(clSetKernelArg(kernel, 0, sizeof(cl_mem), &buffer), "clSetKernelArg");
        set_other_arguments(kernel);
        const cl_uint own = outwait_launches ? references(kernel) : 0;
        check(clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &items,
                                     group == 0 ? nullptr : &group, 0, nullptr, nullptr),
              "clEnqueueNDRangeKernel");
        check(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, bytes, numbers.data(), 0, nullptr,
                                  nullptr),
              "clEnqueueReadBuffer");
        clFinish(queue);
        while (outwait_launches && references(kernel) > own) std::this_thread::yield();
        clReleaseMemObject(buffer);
        clReleaseCommandQueue(queue);
        std::string shown = std::to_string(numbers[0]);
        for (size_t i = 1; i < 4; ++i) shown += ' ' + std::to_string(numbers[i]);
        return shown;
    }

    std::string run(cl_program program, size_t device = 0, size_t group = 4) const {
        cl_int status = CL_SUCCESS;
        cl_kernel kernel = clCreateKernel(program, "k", &status);
        if (status != CL_SUCCESS) return "no kernel: " + std::to_string(status);
        std::string shown = launch(kernel, device, group);
        clReleaseKernel(kernel);
        return shown;
    }
};
