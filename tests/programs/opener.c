/* Reaches OpenCL through dlopen alone: opener LOADER [LIBCLCACHE]. Builds one program, prints the
 * status, and unloads what it loaded. */
#include <CL/cl.h>
#include <dlfcn.h>
#include <stdio.h>

#define CALL(library, name, symbol) (__extension__(__typeof__(&(name))) dlsym(library, symbol))
#define CL(name) CALL(loader, name, #name)

int main(int count, char** words) {
    void* loader = dlopen(words[1], RTLD_NOW);
    void* cache = count > 2 ? dlopen(words[2], RTLD_NOW) : NULL;
    if (loader == NULL || (count > 2 && cache == NULL)) {
        fprintf(stderr, "%s\n", dlerror());
        return 3;
    }
    const char* source = "kernel void k(global int* out) { out[0] = 1; }";
    cl_platform_id platform = NULL;
    cl_device_id device = NULL;
    CL(clGetPlatformIDs)(1, &platform, NULL);
    CL(clGetDeviceIDs)(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    cl_context context = CL(clCreateContext)(NULL, 1, &device, NULL, NULL, NULL);
    cl_program program =
        cache != NULL ? CALL(cache, clCreateProgramWithSource, "clcacheCreateProgramWithSource")(
                            context, 1, &source, NULL, NULL)
                      : CL(clCreateProgramWithSource)(context, 1, &source, NULL, NULL);
    if (cache != NULL) dlclose(cache);
    printf("%d\n", CL(clBuildProgram)(program, 0, NULL, "", NULL, NULL));
    return CL(clReleaseProgram)(program);
}
