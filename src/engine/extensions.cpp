// Extension functions come straight from the driver, so those that take a program get stand-ins.
// Like the functions that they stand for, these call the driver and pass through no loader.
#include "driver/extensions.hpp"

#include "engine/engine.hpp"
#include "engine/program.hpp"

namespace clcache::engine {
namespace {

/// One stand-in serves all platforms, so it finds the real function by its object.
template <class Function>
Function real_function(cl_context context, const char* name) {
    const auto devices = cl::info(context, CL_CONTEXT_DEVICES).list<cl_device_id>();
    if (devices.empty()) return nullptr;
    auto* platform = cl::info(devices.front(), CL_DEVICE_PLATFORM).as<cl_platform_id>();
    return reinterpret_cast<Function>(
        cl::below().clGetExtensionFunctionAddressForPlatform(platform, name));
}

template <driver::FunctionName name, class First, class... Rest>
cl_int with_serving_program(First first, cl_program handle, Rest... rest) {
    if (handle == nullptr) return CL_INVALID_PROGRAM;
    const cl::TableScope scope(cl::table_of(origin_of(handle)));
    cl_program program = serving_program_of(handle);
    auto* context = cl::info(program, CL_PROGRAM_CONTEXT).as<cl_context>();
    const auto real = context != nullptr
                          ? real_function<cl_int(CL_API_CALL*)(First, cl_program, Rest...)>(
                                context, name.text.data())
                          : nullptr;
    return real != nullptr ? real(first, program, rest...) : CL_INVALID_PROGRAM;
}

template <auto function, class... Rest>
cl_int on_its_driver(cl_program handle, Rest... rest) {
    if (handle == nullptr) return CL_INVALID_PROGRAM;
    const cl::TableScope scope(cl::table_of(origin_of(handle)));
    return function(handle, rest...);
}

cl_program create_with_il_khr(cl_context context, const void* il, size_t size, cl_int* status) {
    if (context != nullptr) {
        const cl::TableScope scope(cl::table_of(context));
        if (const auto real =
                real_function<clCreateProgramWithILKHR_fn>(context, "clCreateProgramWithILKHR"))
            return adopt_il(Cache::of_process(), real(context, il, size, status), il, size);
    }
    if (status != nullptr) *status = CL_INVALID_CONTEXT;
    return nullptr;
}

using StandIn = std::pair<std::string_view, void*>;

template <auto function>
StandIn stand_in(std::string_view name) {
    return {name, reinterpret_cast<void*>(no_throw<function>)};
}

template <driver::FunctionName name, class... Arguments>
StandIn stand_in(driver::ProgramExtension<name, Arguments...> /*extension*/) {
    return stand_in<with_serving_program<name, Arguments...>>(name.text.data());
}

}  // namespace

void* extension_function(const char* name, void* found) {
    if (found == nullptr || name == nullptr) return found;
    const auto stand_ins = driver::with_program_extensions([](auto... vendors) {
        return std::array{
            stand_in<create_with_il_khr>("clCreateProgramWithILKHR"),
            stand_in<on_its_driver<set_specialization_constant, cl_uint, size_t, const void*>>(
                "clSetProgramSpecializationConstant"),
            stand_in<on_its_driver<set_release_callback, Notify, void*>>(
                "clSetProgramReleaseCallback"),
            stand_in(vendors)...};
    });
    const auto known = std::ranges::find(stand_ins, name, &StandIn::first);
    return known != stand_ins.end() ? known->second : found;
}

}  // namespace clcache::engine
