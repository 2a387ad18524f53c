/* Uses several OpenCL loaders in one process. Each argument is a step: the path of a loader opens
 * it, a digit builds a program through the loader that was opened as that one, counting from 0, and
 * a minus before the digit closes that loader. L in place of a digit is the latest one. */
#include <CL/cl.h>
#include <dlfcn.h>
#include <stdio.h>
#include <sys/mman.h>

#define CL(name) (__extension__(__typeof__(&(name))) dlsym(loader, #name))

static int build(void* loader) {
    const char* source = "kernel void k(global int* out) { out[0] = 1; }";
    cl_platform_id platform = NULL;
    cl_device_id device = NULL;
    CL(clGetPlatformIDs)(1, &platform, NULL);
    CL(clGetDeviceIDs)(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    cl_context context = CL(clCreateContext)(NULL, 1, &device, NULL, NULL, NULL);
    cl_program program = CL(clCreateProgramWithSource)(context, 1, &source, NULL, NULL);
    const cl_int status = CL(clBuildProgram)(program, 0, NULL, "", NULL, NULL);
    return status | CL(clReleaseKernel)(CL(clCreateKernel)(program, "k", NULL)) |
           CL(clReleaseProgram)(program) | CL(clReleaseContext)(context);
}

/* Also takes the loader's place in memory, so that the next one lies elsewhere. */
static int close_loader(void* loader) {
    Dl_info place;
    if (dladdr(dlsym(loader, "clBuildProgram"), &place) == 0 || dlclose(loader) != 0) return 1;
    return mmap(place.dli_fbase, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED;
}

int main(int count, char** words) {
    void* loaders[64] = {NULL};
    int opened = 0;
    for (int i = 1; i < count; ++i) {
        const char* step = words[i];
        int status = 0;
        if (step[0] == '/') {
            status = (loaders[opened++] = dlopen(step, RTLD_NOW)) == NULL;
        } else {
            const char* digit = step + (step[0] == '-');
            void* loader = loaders[*digit == 'L' ? opened - 1 : *digit - '0'];
            status = step[0] == '-' ? close_loader(loader) : build(loader);
        }
        if (status != 0) return fprintf(stderr, "step %d failed with %d\n", i, status), 3;
    }
    return 0;
}
