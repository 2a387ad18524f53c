// An ordinary opencl.hpp program, with separate compilation, that knows nothing of clcache.
// It is cached because it is compiled with `-include clcache/dropin.h`.
#define CL_HPP_ENABLE_EXCEPTIONS
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#define CL_HPP_TARGET_OPENCL_VERSION 120
#include <CL/opencl.hpp>
#include <cstdio>

int main() {
    try {
        std::vector<cl::Device> devices;
        cl::Platform::getDefault().getDevices(CL_DEVICE_TYPE_ALL, &devices);
        const cl::Context context(devices.at(0));

        cl::Program library(context, std::string("int cube(int x) { return x * x * x; }"));
        cl::Program user(context,
                         std::string("int cube(int x);"
                                     "kernel void cubes(global int* out) { out[get_global_id(0)] = "
                                     "cube(get_global_id(0)); }"));
        library.compile();
        user.compile();
        cl::KernelFunctor<cl::Buffer> cubes(cl::linkProgram(library, user), "cubes");

        cl::CommandQueue queue(context);
        std::vector<int> numbers(4);
        const cl::Buffer buffer(queue, numbers.begin(), numbers.end(), false);
        cubes(cl::EnqueueArgs(queue, cl::NDRange(numbers.size())), buffer);
        cl::copy(queue, buffer, numbers.begin(), numbers.end());
        std::printf("%d %d %d %d\n", numbers[0], numbers[1], numbers[2], numbers[3]);
    } catch (const std::exception& error) {
        std::fprintf(stderr, "%s failed\n", error.what());
        return 1;
    }
}
