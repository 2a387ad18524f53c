// A program that generates its kernel from the workload. When the load shifts, it keeps running the
// kernel that it has while the next one is built in the background. Loads come back, and then hit.
#define CL_HPP_ENABLE_EXCEPTIONS
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#define CL_HPP_TARGET_OPENCL_VERSION 120
#include <CL/opencl.hpp>
#include <algorithm>
#include <clcache/clcache.hpp>
#include <cstdio>

namespace {

constexpr size_t items = 4096;

/// Every split gives the same result; which is fastest depends on the load.
std::string generate(size_t items_each) {
    return "kernel void advance(global int* x) { for (int i = 0; i < " +
           std::to_string(items_each) + "; ++i) x[get_global_id(0) * " +
           std::to_string(items_each) + " + i] += 1; }";
}

}  // namespace

int main() try {
    std::vector<cl::Device> devices;
    cl::Platform::getDefault().getDevices(CL_DEVICE_TYPE_ALL, &devices);
    const cl::Context context(devices.at(0));
    cl::CommandQueue queue(context);
    std::vector<int> cells(items);
    const cl::Buffer buffer(queue, cells.begin(), cells.end(), false);
    const clcache::OwnCache cache;

    cl::Kernel kernel;
    size_t split = 0;
    int steps = 0;
    const auto step = [&] {
        queue.enqueueNDRangeKernel(kernel, cl::NullRange, items / split, 16);
        queue.finish();
        ++steps;
    };
    for (const size_t wanted : {4U, 16U, 64U, 16U}) {
        const cl::Program next(cache.create(context(), generate(wanted)));
        clcache::BackgroundBuild build(next());
        while (split != 0 && !build.done()) step();
        if (build.finish() != CL_SUCCESS) throw std::runtime_error("the build");

        kernel = cl::Kernel(next, "advance");
        kernel.setArg(0, buffer);
        split = wanted;
        step();
        std::printf("%zu items each: %s\n", split,
                    clcacheGetOutcome(next()) == CLCACHE_HIT ? "hit" : "built");
    }

    cl::copy(queue, buffer, cells.begin(), cells.end());
    const bool right =
        std::all_of(cells.begin(), cells.end(), [&](int cell) { return cell == steps; });
    std::printf("%s, with %llu hits\n", right ? "right" : "WRONG",
                static_cast<unsigned long long>(cache.counters().hits));
    return right ? 0 : 1;
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s failed\n", error.what());
    return 1;
}
