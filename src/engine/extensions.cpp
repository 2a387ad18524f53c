// Extension functions come straight from the driver, so those that take a program get stand-ins.
#include "engine/engine.hpp"
#include "engine/program.hpp"

namespace clcache::engine {
namespace {

struct Name {
    std::array<char, 48> text{};
    // NOLINTNEXTLINE(google-explicit-constructor): a template argument is written as a literal
    constexpr Name(const char* name) { std::string_view(name).copy(text.data(), text.size() - 1); }
};

/// One stand-in serves all platforms, so it finds the real function by its object.
template <class Function>
Function real_function(cl_context context, const char* name) {
    const auto devices = cl::info(context, CL_CONTEXT_DEVICES).list<cl_device_id>();
    if (devices.empty()) return nullptr;
    auto* platform = cl::info(devices.front(), CL_DEVICE_PLATFORM).as<cl_platform_id>();
    return reinterpret_cast<Function>(
        cl::below.clGetExtensionFunctionAddressForPlatform(platform, name));
}

/// In all of these the program is the second argument.
template <Name name, class First, class... Rest>
cl_int with_serving_program(First first, cl_program handle, Rest... rest) {
    if (handle == nullptr) return CL_INVALID_PROGRAM;
    cl_program program = serving_program_of(handle);
    auto* context = cl::info(program, CL_PROGRAM_CONTEXT).as<cl_context>();
    const auto real = context != nullptr
                          ? real_function<cl_int(CL_API_CALL*)(First, cl_program, Rest...)>(
                                context, name.text.data())
                          : nullptr;
    return real != nullptr ? real(first, program, rest...) : CL_INVALID_PROGRAM;
}

cl_program create_with_il_khr(cl_context context, const void* il, size_t size, cl_int* status) {
    const auto real = context != nullptr ? real_function<clCreateProgramWithILKHR_fn>(
                                               context, "clCreateProgramWithILKHR")
                                         : nullptr;
    if (real != nullptr)
        return adopt_il(Cache::of_process(), real(context, il, size, status), il, size);
    if (status != nullptr) *status = CL_INVALID_CONTEXT;
    return nullptr;
}

struct StandIn {
    std::string_view name;
    void* function;
};

template <auto function>
StandIn direct(std::string_view name) {
    return {name, reinterpret_cast<void*>(shielded<function>)};
}

template <Name name, class First, class... Rest>
StandIn translating() {
    return direct<with_serving_program<name, First, Rest...>>(name.text.data());
}

template <Name name, class... Middle>
StandIn enqueuing() {
    return translating<name, cl_command_queue, const char*, cl_bool, Middle..., cl_uint,
                       const cl_event*, cl_event*>();
}

}  // namespace

void* extension_function(const char* name, void* found) {
    if (found == nullptr || name == nullptr) return found;
    const std::array stand_ins = {
        direct<create_with_il_khr>("clCreateProgramWithILKHR"),
        direct<set_specialization_constant>("clSetProgramSpecializationConstant"),
        direct<set_release_callback>("clSetProgramReleaseCallback"),
        translating<"clGetDeviceGlobalVariablePointerINTEL", cl_device_id, const char*, size_t*,
                    void**>(),
        translating<"clGetDeviceFunctionPointerINTEL", cl_device_id, const char*, cl_ulong*>(),
        enqueuing<"clEnqueueReadGlobalVariableINTEL", size_t, size_t, void*>(),
        enqueuing<"clEnqueueWriteGlobalVariableINTEL", size_t, size_t, const void*>(),
        enqueuing<"clEnqueueReadHostPipeINTEL", void*, size_t>(),
        enqueuing<"clEnqueueWriteHostPipeINTEL", const void*, size_t>(),
    };
    for (const StandIn& stand_in : stand_ins) {
        if (stand_in.name == name) return stand_in.function;
    }
    return found;
}

}  // namespace clcache::engine
