/* Converts a code base with no edit: compile all of it with `-include clcache/dropin.h`, and link
 * with -lclcache. It may also be included like any header, before <CL/opencl.hpp>.
 *
 * It includes nothing by itself, so the code's own CL_TARGET_OPENCL_VERSION and feature macros
 * still come first: <CL/cl.h> then declares the new names. */
#ifndef CLCACHE_DROPIN_H
#define CLCACHE_DROPIN_H

/* Where <CL/cl.h> came first, it has declared only the old names. */
#if defined(__OPENCL_CL_H) || defined(OPENCL_CL_H_)
#include <clcache/clcache.h>
#endif

#define clCreateProgramWithSource clcacheCreateProgramWithSource
#define clCreateProgramWithIL clcacheCreateProgramWithIL
#define clCreateProgramWithBinary clcacheCreateProgramWithBinary
#define clBuildProgram clcacheBuildProgram
#define clCompileProgram clcacheCompileProgram
#define clLinkProgram clcacheLinkProgram
#define clCreateKernel clcacheCreateKernel
#define clCreateKernelsInProgram clcacheCreateKernelsInProgram
#define clCloneKernel clcacheCloneKernel
#define clRetainKernel clcacheRetainKernel
#define clReleaseKernel clcacheReleaseKernel
#define clGetKernelInfo clcacheGetKernelInfo
#define clGetKernelArgInfo clcacheGetKernelArgInfo
#define clGetKernelWorkGroupInfo clcacheGetKernelWorkGroupInfo
#define clGetExtensionFunctionAddressForPlatform clcacheGetExtensionFunctionAddressForPlatform

#endif
