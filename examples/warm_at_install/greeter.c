/* Looks for its kernel in the folder that was filled when it was installed. */
#define CL_TARGET_OPENCL_VERSION 120
#include <clcache/clcache.h>
#include <stdio.h>

int main(void) {
    static char text[4096];
    const char* source = text;
    FILE* file = fopen(DATA "/greet.cl", "r");
    if (file == NULL || fread(text, 1, sizeof text - 1, file) == 0) return 1;
    fclose(file);

    cl_platform_id platform = NULL;
    cl_device_id device = NULL;
    clGetPlatformIDs(1, &platform, NULL);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);

    const char* settings[] = {"prebuilt", DATA "/prebuilt", NULL};
    clcache_cache cache = clcacheOpen(settings, NULL);
    cl_program program = clcacheCreateProgramIn(cache, context, 1, &source, NULL, NULL);
    if (clBuildProgram(program, 1, &device, "", NULL, NULL) != CL_SUCCESS) return 1;
    puts(clcacheGetOutcome(program) == CLCACHE_HIT ? "ready at once" : "built just now");

    clReleaseProgram(program);
    clcacheClose(cache);
    clReleaseContext(context);
    return 0;
}
