// For `clcache run --report` alone: times the driver's start and each kernel's first launch.
#pragma once

#include "engine/table.hpp"

namespace clcache::layer {

cl_int timed_launch(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                    const size_t* offset, const size_t* global, const size_t* local,
                    cl_uint wait_count, const cl_event* wait_list, cl_event* event);

template <const cl_icd_dispatch* below, auto slot, class... Arguments>
auto CL_API_CALL timed_start(Arguments... arguments) {
    const Stopwatch stopwatch;
    const auto result = (below->*slot)(arguments...);
    run_channel::send(run_channel::Message::driver_start, {.took_micros = stopwatch.micros()});
    return result;
}

template <const cl_icd_dispatch* below>
void hook_timing(cl_icd_dispatch& table) {
    table.clGetPlatformIDs = timed_start<below, &cl_icd_dispatch::clGetPlatformIDs>;
    table.clGetDeviceIDs = timed_start<below, &cl_icd_dispatch::clGetDeviceIDs>;
    table.clCreateContext = timed_start<below, &cl_icd_dispatch::clCreateContext>;
    table.clCreateContextFromType = timed_start<below, &cl_icd_dispatch::clCreateContextFromType>;
    table.clEnqueueNDRangeKernel = engine::entry_point<below, timed_launch>;
}

}  // namespace clcache::layer
