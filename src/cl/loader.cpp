// The only file that names the loader's symbols: the layer must not be linked with it.
#include <tuple>

#include "cl/api.hpp"
#include "os/conventions.hpp"
#include "os/module.hpp"

namespace clcache::cl {

#ifdef _WIN32
template <class Result, class... Arguments>
static Result CL_API_CALL unsupported([[maybe_unused]] Arguments... arguments) {
    if constexpr (std::is_pointer_v<Result>) {
        cl_int* status = std::get<sizeof...(Arguments) - 1>(std::tuple(arguments...));
        if (status != nullptr) *status = CL_INVALID_OPERATION;
        return nullptr;
    } else {
        return CL_INVALID_OPERATION;
    }
}

/// An older driver's OpenCL.dll lacks the functions of OpenCL 2.1 and 2.2, and importing them would
/// keep the application from starting.
template <class Function>
static Function* if_present(const char* name) try {
    return reinterpret_cast<Function*>(os::load_symbol(os::loader_file, name));
} catch (const std::runtime_error&) {
    return unsupported;
}
#define USE_NEWER(name) process_table.name = if_present<decltype(name)>(#name)
#else
#define USE_NEWER USE
#endif

void use_loader() {
#ifdef CLCACHE_OPENS_LOADER  // the command line must start where only applications have a loader
#define USE(name)        \
    process_table.name = \
        reinterpret_cast<decltype(&(name))>(os::load_symbol(os::loader_file, #name))
#else
#define USE(name) process_table.name = name
#endif
    USE(clGetPlatformIDs);
    USE(clGetPlatformInfo);
    USE(clGetDeviceIDs);
    USE(clGetDeviceInfo);
    USE(clCreateContext);
    USE(clGetContextInfo);
    USE(clReleaseContext);
    USE(clCreateProgramWithSource);
    USE_NEWER(clCreateProgramWithIL);
    USE(clCreateProgramWithBinary);
    USE(clRetainProgram);
    USE(clReleaseProgram);
    USE_NEWER(clSetProgramSpecializationConstant);
    USE_NEWER(clSetProgramReleaseCallback);
    USE(clBuildProgram);
    USE(clCompileProgram);
    USE(clLinkProgram);
    USE(clGetProgramInfo);
    USE(clGetProgramBuildInfo);
    USE(clCreateKernel);
    USE(clCreateKernelsInProgram);
    USE_NEWER(clCloneKernel);
    USE(clRetainKernel);
    USE(clReleaseKernel);
    USE(clGetKernelInfo);
    USE(clGetKernelArgInfo);
    USE(clGetKernelWorkGroupInfo);
    USE(clGetCommandQueueInfo);
    USE(clGetExtensionFunctionAddress);
    USE(clGetExtensionFunctionAddressForPlatform);
#undef USE
#undef USE_NEWER
}

}  // namespace clcache::cl
