// What the test programs share. They use plain OpenCL only.
#pragma once

#include <CL/cl.h>
#ifndef _WIN32
#include <elf.h>
#endif

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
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
    text << std::ifstream(std::filesystem::path(path), std::ios::binary).rdbuf();
    return text.str();
}

/// The machine code in a binary. Intel's GPU driver wraps it in an ELF file with the options.
inline std::string machine_code(const std::string& binary) {
#ifndef _WIN32
    constexpr Elf64_Word intel_device_binary = 0xff000005;
    Elf64_Ehdr header{};
    std::memcpy(&header, binary.data(), sizeof header);
    for (size_t i = 0; i < header.e_shnum; ++i) {
        Elf64_Shdr section{};
        std::memcpy(&section, &binary.at(header.e_shoff + i * sizeof section), sizeof section);
        if (section.sh_type == intel_device_binary)
            return binary.substr(section.sh_offset, section.sh_size);
    }
#endif
    return binary;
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
        if (platform_name().starts_with("AMD")) {
            devices = offline_devices();
        } else {
            check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 8, devices.data(), &count),
                  "clGetDeviceIDs");
            devices.resize(count);
        }
        context = clCreateContext(nullptr, static_cast<cl_uint>(devices.size()), devices.data(),
                                  listener, nullptr, &status);
        check(status, "clCreateContext");
    }

    std::string platform_name() const {
        std::array<char, 256> name{};
        clGetPlatformInfo(platform, CL_PLATFORM_NAME, name.size(), name.data(), nullptr);
        return name.data();
    }

    /// AMD's driver compiles for GPUs that are not there. $OFFLINE_DEVICES names those to use.
    std::vector<cl_device_id> offline_devices() const {
        constexpr cl_context_properties with_offline_devices = 0x403F;
        const std::array<cl_context_properties, 5> properties = {
            CL_CONTEXT_PLATFORM, reinterpret_cast<cl_context_properties>(platform),
            with_offline_devices, 1, 0};
        std::vector<cl_device_id> all(1024);
        check(clGetContextInfo(clCreateContextFromType(properties.data(), CL_DEVICE_TYPE_ALL,
                                                       nullptr, nullptr, nullptr),
                               CL_CONTEXT_DEVICES, all.size() * sizeof(cl_device_id), all.data(),
                               nullptr),
              "clGetContextInfo");
        const char* wanted = std::getenv("OFFLINE_DEVICES");
        const std::string names = std::string(" ") + (wanted != nullptr ? wanted : "gfx1030") + ' ';
        std::erase_if(all, [&](cl_device_id device) {
            std::array<char, 256> name{};
            return device == nullptr ||
                   clGetDeviceInfo(device, CL_DEVICE_NAME, name.size(), name.data(), nullptr) !=
                       CL_SUCCESS ||
                   names.find(' ' + std::string(name.data()) + ' ') == std::string::npos;
        });
        return all;
    }

    /// Neither AMD's driver nor Intel's GPU driver is tested with a GPU.
    bool runs_kernels() const {
        return !platform_name().starts_with("AMD") && !platform_name().ends_with("Graphics");
    }

    /// A hash of the program's binary for one device, or "none".
    std::string binary_hash(cl_program program, size_t device) const {
        const std::string bytes = binary(program, device);
        return bytes.empty() ? "none"
                             : std::to_string(std::hash<std::string>()(machine_code(bytes)));
    }

    std::string binary(cl_program program, size_t device) const {
        cl_uint count = 0;
        check(clGetProgramInfo(program, CL_PROGRAM_NUM_DEVICES, sizeof count, &count, nullptr),
              "count");
        std::vector<cl_device_id> own(count);
        std::vector<size_t> sizes(count);
        const size_t list_size = count * sizeof(void*);
        check(clGetProgramInfo(program, CL_PROGRAM_DEVICES, list_size, own.data(), nullptr),
              "devices");
        check(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, list_size, sizes.data(), nullptr),
              "sizes");
        std::vector<std::string> binaries(count);
        std::vector<char*> places(count);
        for (size_t i = 0; i < count; ++i) places[i] = binaries[i].assign(sizes[i], '\0').data();
        check(clGetProgramInfo(program, CL_PROGRAM_BINARIES, list_size, places.data(), nullptr),
              "binaries");
        const auto index =
            static_cast<size_t>(std::ranges::find(own, devices.at(device)) - own.begin());
        return index < count ? binaries[index] : "";
    }

    /// For the first `count` devices.
    cl_program from_binary(const std::string& binary, size_t count = 1) const {
        const std::vector sizes(count, binary.size());
        std::vector starts(count, reinterpret_cast<const unsigned char*>(binary.data()));
        cl_int status = CL_SUCCESS;
        cl_program made =
            clCreateProgramWithBinary(context, static_cast<cl_uint>(count), devices.data(),
                                      sizes.data(), starts.data(), nullptr, &status);
        check(status, "clCreateProgramWithBinary");
        return made;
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
    bool waits_for_kernel_release = false;

    static cl_uint references(cl_kernel kernel) {
        cl_uint count = 0;
        check(clGetKernelInfo(kernel, CL_KERNEL_REFERENCE_COUNT, sizeof count, &count, nullptr),
              "clGetKernelInfo");
        return count;
    }

    /// Stands in for a result where no kernel runs: four times the required work-group size.
    std::string required_size(cl_kernel kernel, size_t device) const {
        std::array<size_t, 3> size{};
        const cl_int status =
            clGetKernelWorkGroupInfo(kernel, devices.at(device), CL_KERNEL_COMPILE_WORK_GROUP_SIZE,
                                     sizeof size, size.data(), nullptr);
        const std::string one =
            std::to_string(status == CL_SUCCESS ? static_cast<long>(size[0]) : status);
        return one + ' ' + one + ' ' + one + ' ' + one;
    }

    /// Whether the driver takes a launch of that many items, in groups of 64.
    cl_int try_launch(cl_kernel kernel, size_t items) const {
        const size_t group = 64;
        cl_command_queue queue = clCreateCommandQueue(context, devices[0], 0, nullptr);
        cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, 4096, nullptr, nullptr);
        check(clSetKernelArg(kernel, 0, sizeof(cl_mem), &buffer), "clSetKernelArg");
        const cl_int status =
            clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &items, &group, 0, nullptr, nullptr);
        clFinish(queue);
        return status;
    }

    /// Launches a kernel whose first argument is a buffer of ints, and shows the first four.
    std::string launch(cl_kernel kernel, size_t device = 0, size_t group = 4) const {
        if (!runs_kernels()) return required_size(kernel, device);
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
        const cl_uint own = waits_for_kernel_release ? references(kernel) : 0;
        check(clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &items,
                                     group == 0 ? nullptr : &group, 0, nullptr, nullptr),
              "clEnqueueNDRangeKernel");
        check(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, bytes, numbers.data(), 0, nullptr,
                                  nullptr),
              "clEnqueueReadBuffer");
        clFinish(queue);
        while (waits_for_kernel_release && references(kernel) > own) std::this_thread::yield();
        clReleaseMemObject(buffer);
        clReleaseCommandQueue(queue);
        std::string shown = std::to_string(numbers[0]);
        for (size_t i = 1; i < 4; ++i) shown += ' ' + std::to_string(numbers[i]);
        return shown;
    }

    bool shows_binaries = false;

    std::string run(cl_program program, size_t device = 0, size_t group = 4) const {
        cl_int status = CL_SUCCESS;
        cl_kernel kernel = clCreateKernel(program, "k", &status);
        if (status != CL_SUCCESS) return "no kernel: " + std::to_string(status);
        std::string shown = launch(kernel, device, group);
        clReleaseKernel(kernel);
        return shows_binaries ? shown + ", binary " + binary_hash(program, device) : shown;
    }
};
