/* The one-call change: clcacheCreateProgramWithSource in place of clCreateProgramWithSource. */
#define CL_TARGET_OPENCL_VERSION 120
#include <clcache/clcache.h>
#include <stdio.h>
#include <stdlib.h>

static void check(cl_int status, const char* what) {
    if (status == CL_SUCCESS) return;
    fprintf(stderr, "%s failed with error %d\n", what, status);
    exit(EXIT_FAILURE);
}

int main(void) {
    const char* source =
        "kernel void square(global int* x) { x[get_global_id(0)] *= x[get_global_id(0)]; }";
    int numbers[] = {1, 2, 3, 4};
    const size_t count = 4;

    cl_platform_id platform = NULL;
    cl_device_id device = NULL;
    cl_int status = CL_SUCCESS;
    check(clGetPlatformIDs(1, &platform, NULL), "clGetPlatformIDs");
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL), "clGetDeviceIDs");
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check(status, "clCreateContext");

    cl_program program = clcacheCreateProgramWithSource(context, 1, &source, NULL, &status);
    check(status, "clcacheCreateProgramWithSource");
    check(clBuildProgram(program, 1, &device, "", NULL, NULL), "clBuildProgram");

    cl_kernel kernel = clCreateKernel(program, "square", &status);
    check(status, "clCreateKernel");
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, &status);
    check(status, "clCreateCommandQueue");
    cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof numbers, numbers, &status);
    check(status, "clCreateBuffer");
    check(clSetKernelArg(kernel, 0, sizeof(cl_mem), &buffer), "clSetKernelArg");
    check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &count, NULL, 0, NULL, NULL),
          "the launch");
    check(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof numbers, numbers, 0, NULL, NULL),
          "the read");
    printf("%d %d %d %d\n", numbers[0], numbers[1], numbers[2], numbers[3]);

    clReleaseMemObject(buffer);
    clReleaseCommandQueue(queue);
    clReleaseKernel(kernel);
    clReleaseProgram(program);
    clReleaseContext(context);
    return EXIT_SUCCESS;
}
