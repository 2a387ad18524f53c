// Vendors' extension functions that take a program, which in all of them is the second argument.
#pragma once

#include <array>
#include <string_view>

#include "cl/api.hpp"

namespace clcache::driver {

struct FunctionName {
    std::array<char, 48> text{};
    // NOLINTNEXTLINE(google-explicit-constructor): a template argument is written as a literal
    constexpr FunctionName(const char* name) {
        std::string_view(name).copy(text.data(), text.size() - 1);
    }
};

/// Stands for the function `cl_int name(First, cl_program, Rest...)`.
template <FunctionName name, class First, class... Rest>
struct ProgramExtension {};

template <FunctionName name, class... Middle>
using EnqueueExtension = ProgramExtension<name, cl_command_queue, const char*, cl_bool, Middle...,
                                          cl_uint, const cl_event*, cl_event*>;

/// Calls `visit` once, with a ProgramExtension for each function.
auto with_program_extensions(auto visit) {
    return visit(
        ProgramExtension<"clGetDeviceGlobalVariablePointerINTEL", cl_device_id, const char*,
                         size_t*, void**>(),
        ProgramExtension<"clGetDeviceFunctionPointerINTEL", cl_device_id, const char*, cl_ulong*>(),
        EnqueueExtension<"clEnqueueReadGlobalVariableINTEL", size_t, size_t, void*>(),
        EnqueueExtension<"clEnqueueWriteGlobalVariableINTEL", size_t, size_t, const void*>(),
        EnqueueExtension<"clEnqueueReadHostPipeINTEL", void*, size_t>(),
        EnqueueExtension<"clEnqueueWriteHostPipeINTEL", const void*, size_t>());
}

}  // namespace clcache::driver
