#include "layer/timing.hpp"

#include <set>

#include "os/threads.hpp"

namespace clcache::layer {
namespace {

using run_channel::Message;

bool is_first_launch(cl_kernel kernel, const std::string& name) {
    static auto* const launched = new std::set<std::pair<cl_program, std::string>>;
    auto* program = cl::info(kernel, CL_KERNEL_PROGRAM).as<cl_program>();
    static os::Mutex mutex;
    const auto lock = mutex.hold();
    return launched->emplace(program, name).second;
}

struct Launch {
    std::string kernel;
    Stopwatch stopwatch;
};

void CL_CALLBACK on_complete(cl_event /*event*/, cl_int /*status*/, void* data) {
    const std::unique_ptr<Launch> launch(static_cast<Launch*>(data));
    run_channel::send(Message::first_launch, {.took_micros = launch->stopwatch.micros(),
                                              .kernels = std::move(launch->kernel)});
}

}  // namespace

/// Waiting for the launch could deadlock the application, so its event reports the end.
cl_int timed_launch(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                    const size_t* offset, const size_t* global, const size_t* local,
                    cl_uint wait_count, const cl_event* wait_list, cl_event* event) {
    auto launch = std::make_unique<Launch>();
    if (kernel != nullptr) launch->kernel = cl::info(kernel, CL_KERNEL_FUNCTION_NAME).text();
    const bool first = kernel != nullptr && is_first_launch(kernel, launch->kernel);
    cl_event own = nullptr;
    if (first && event == nullptr) event = &own;
    const cl_int status = cl::below().clEnqueueNDRangeKernel(
        queue, kernel, dimensions, offset, global, local, wait_count, wait_list, event);
    if (first && status == CL_SUCCESS) {
        Launch* handed_over = launch.release();
        if (cl::below().clSetEventCallback(*event, CL_COMPLETE, on_complete, handed_over) !=
            CL_SUCCESS)
            delete handed_over;
    }
    if (own != nullptr) cl::below().clReleaseEvent(own);
    return status;
}

}  // namespace clcache::layer
