// The only file that names the loader's symbols: the layer must not be linked with it.
#include "cl/api.hpp"
#include "os/conventions.hpp"
#include "os/module.hpp"

namespace clcache::cl {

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
    USE(clCreateProgramWithIL);
    USE(clCreateProgramWithBinary);
    USE(clRetainProgram);
    USE(clReleaseProgram);
    USE(clSetProgramSpecializationConstant);
    USE(clSetProgramReleaseCallback);
    USE(clBuildProgram);
    USE(clCompileProgram);
    USE(clLinkProgram);
    USE(clGetProgramInfo);
    USE(clGetProgramBuildInfo);
    USE(clCreateKernel);
    USE(clCreateKernelsInProgram);
    USE(clCloneKernel);
    USE(clRetainKernel);
    USE(clReleaseKernel);
    USE(clGetKernelInfo);
    USE(clGetKernelArgInfo);
    USE(clGetKernelWorkGroupInfo);
    USE(clGetCommandQueueInfo);
    USE(clGetExtensionFunctionAddress);
    USE(clGetExtensionFunctionAddressForPlatform);
#undef USE
}

}  // namespace clcache::cl
