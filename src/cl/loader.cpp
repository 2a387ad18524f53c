// The only file that names the loader's symbols: the layer must not be linked with it.
#include "cl/api.hpp"

namespace clcache::cl {

void use_loader() {
#define USE(name) process_table.name = name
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
