// A layer that sits under clcache. It appends a word to $SPY_LOG for each time that the compiler
// runs or a binary is loaded, and it injects faults:
//   SPY_BEFORE, SPY_AFTER   shell commands to run around each compile
//   SPY_SECONDS             makes each compile take that much longer
//   SPY_BINARY              refuse, no_memory, crash or kill: what loading a binary does
//   SPY_LOAD_SECONDS        the processor time that loading a binary uses up
//   SPY_EXPORT              crash: what asking for a binary does
//   SPY_PLATFORM            the name that every platform reports
//   SPY_CALLS               a file that gets each export, new kernel, and the options of each load
//   SPY_SOURCE, SPY_OPTIONS text to put before each source, and after all options
//   SPY_ASYNC               runs builds that have a callback on another thread
#include <CL/cl_layer.h>

#include <chrono>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <string>
#include <thread>

#include "system.hpp"

namespace {

using Notify = void(CL_CALLBACK*)(cl_program, void*);

cl_icd_dispatch below;
cl_icd_dispatch ours;

std::string setting(const char* name) {
    const char* value = std::getenv(name);
    return value != nullptr ? value : "";
}

void record(const std::string& word, const char* file = "SPY_LOG") {
    if (!setting(file).empty()) append_to_file(setting(file), word + '\n');
}

void shell(const char* name) {
    if (!setting(name).empty() && std::system(setting(name).c_str()) != 0) std::abort();
}

template <class Call>
auto compiling(const char* word, Call call) {
    record(word);
    shell("SPY_BEFORE");
    std::this_thread::sleep_for(
        std::chrono::duration<double>(std::strtod(setting("SPY_SECONDS").c_str(), nullptr)));
    const auto result = call();
    shell("SPY_AFTER");
    return result;
}

/// False for a binary, and for a handle of libclcache's on its way to the library.
bool reaches_compiler(cl_program program) {
    cl_context context = nullptr;
    if (program == nullptr ||
        below.clGetProgramInfo(program, CL_PROGRAM_CONTEXT, sizeof(cl_context), &context,
                               nullptr) != CL_SUCCESS ||
        *reinterpret_cast<void**>(program) != *reinterpret_cast<void**>(context)) {
        return false;
    }
    size_t source = 0;
    size_t il = 0;
    below.clGetProgramInfo(program, CL_PROGRAM_SOURCE, 0, nullptr, &source);
    if (source <= 1) below.clGetProgramInfo(program, CL_PROGRAM_IL, 0, nullptr, &il);
    return source > 1 || il > 1;
}

cl_int build(cl_program program, cl_uint count, const cl_device_id* devices, const char* options,
             Notify notify, void* data) {
    const std::string longer = (options != nullptr ? options : "") + setting("SPY_OPTIONS");
    if (!setting("SPY_OPTIONS").empty()) options = longer.c_str();
    if (!reaches_compiler(program)) {
        record("options " + std::string(options != nullptr ? options : ""), "SPY_CALLS");
        return below.clBuildProgram(program, count, devices, options, notify, data);
    }
    if (notify != nullptr && !setting("SPY_ASYNC").empty()) {
        record("build");
        std::thread([=, text = std::string(options)] {
            std::this_thread::sleep_for(std::chrono::milliseconds(50));
            below.clBuildProgram(program, 0, nullptr, text.c_str(), nullptr, nullptr);
            notify(program, data);
        }).detach();
        return CL_SUCCESS;
    }
    return compiling("build", [&] {
        return below.clBuildProgram(program, count, devices, options, notify, data);
    });
}

cl_int compile(cl_program program, cl_uint count, const cl_device_id* devices, const char* options,
               cl_uint header_count, const cl_program* headers, const char** names, Notify notify,
               void* data) {
    const auto call = [&] {
        return below.clCompileProgram(program, count, devices, options, header_count, headers,
                                      names, notify, data);
    };
    return reaches_compiler(program) ? compiling("compile", call) : call();
}

cl_program link_inputs(cl_context context, cl_uint count, const cl_device_id* devices,
                       const char* options, cl_uint input_count, const cl_program* inputs,
                       Notify notify, void* data, cl_int* status) {
    return compiling("link", [&] {
        return below.clLinkProgram(context, count, devices, options, input_count, inputs, notify,
                                   data, status);
    });
}

cl_program create(cl_context context, cl_uint /*count*/, const char** strings,
                  const size_t* lengths, cl_int* status) {
    const std::string source = setting("SPY_SOURCE") + std::string(strings[0], lengths[0]);
    const char* text = source.c_str();
    return below.clCreateProgramWithSource(context, 1, &text, nullptr, status);
}

cl_program load(cl_context context, cl_uint count, const cl_device_id* devices, const size_t* sizes,
                const unsigned char** binaries, cl_int* statuses, cl_int* status) {
    record("load");
    const double seconds = std::strtod(setting("SPY_LOAD_SECONDS").c_str(), nullptr);
    for (const std::clock_t start = std::clock();
         static_cast<double>(std::clock() - start) < seconds * CLOCKS_PER_SEC;) {
    }
    const std::string fault = setting("SPY_BINARY");
    if (fault == "crash" || fault == "kill") die_of(fault == "crash" ? SIGSEGV : 9);
    if (fault.empty())
        return below.clCreateProgramWithBinary(context, count, devices, sizes, binaries, statuses,
                                               status);
    if (status != nullptr) *status = fault == "refuse" ? CL_INVALID_BINARY : CL_OUT_OF_HOST_MEMORY;
    return nullptr;
}

cl_int program_info(cl_program program, cl_program_info name, size_t size, void* value,
                    size_t* size_ret) {
    if (name == CL_PROGRAM_BINARIES) record("export", "SPY_CALLS");
    if (name == CL_PROGRAM_BINARY_SIZES && setting("SPY_EXPORT") == "crash") die_of(SIGSEGV);
    return below.clGetProgramInfo(program, name, size, value, size_ret);
}

cl_kernel create_kernel(cl_program program, const char* name, cl_int* status) {
    record("kernel", "SPY_CALLS");
    return below.clCreateKernel(program, name, status);
}

cl_int platform_info(cl_platform_id platform, cl_platform_info name, size_t size, void* value,
                     size_t* size_ret) {
    if (name != CL_PLATFORM_NAME)
        return below.clGetPlatformInfo(platform, name, size, value, size_ret);
    const std::string text = setting("SPY_PLATFORM");
    if (value != nullptr && size <= text.size()) return CL_INVALID_VALUE;
    if (value != nullptr) std::memcpy(value, text.c_str(), text.size() + 1);
    if (size_ret != nullptr) *size_ret = text.size() + 1;
    return CL_SUCCESS;
}

}  // namespace

#pragma GCC visibility push(default)

cl_int clGetLayerInfo(cl_layer_info param_name, size_t /*size*/, void* param_value,
                      size_t* param_value_size_ret) {
    if (param_name != CL_LAYER_API_VERSION) return CL_INVALID_VALUE;
    if (param_value != nullptr)
        *static_cast<cl_layer_api_version*>(param_value) = CL_LAYER_API_VERSION_100;
    if (param_value_size_ret != nullptr) *param_value_size_ret = sizeof(cl_layer_api_version);
    return CL_SUCCESS;
}

cl_int clInitLayer(cl_uint num_entries, const cl_icd_dispatch* target_dispatch,
                   cl_uint* num_entries_ret, const cl_icd_dispatch** layer_dispatch_ret) {
    *num_entries_ret = std::min<cl_uint>(num_entries, sizeof below / sizeof(void*));
    std::memcpy(&below, target_dispatch, *num_entries_ret * sizeof(void*));
    ours = below;
    if (!setting("SPY_SOURCE").empty()) ours.clCreateProgramWithSource = create;
    if (!setting("SPY_PLATFORM").empty()) ours.clGetPlatformInfo = platform_info;
    ours.clGetProgramInfo = program_info;
    ours.clCreateKernel = create_kernel;
    ours.clBuildProgram = build;
    ours.clCompileProgram = compile;
    ours.clLinkProgram = link_inputs;
    ours.clCreateProgramWithBinary = load;
    *layer_dispatch_ret = &ours;
    return CL_SUCCESS;
}

// ocl-icd 2.3.5, which PyOpenCL's wheel brings, rejects a layer that has only clInitLayer.
extern "C" cl_int clInitLayerWithProperties(cl_uint count, const cl_icd_dispatch* target,
                                            cl_uint* count_ret, const cl_icd_dispatch** table_ret,
                                            const cl_properties* /*properties*/) {
    return clInitLayer(count, target, count_ret, table_ret);
}

extern "C" cl_int clDeinitLayer() {
    return CL_SUCCESS;
}

#pragma GCC visibility pop
