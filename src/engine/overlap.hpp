// A driver copies the code that a program is created from, at about 0.4 ms for each MB. For large
// code, clcache does its own share of the work meanwhile.
#pragma once

#include "cl/api.hpp"
#include "os/process.hpp"
#include "os/threads.hpp"

namespace clcache::engine {

/// Calls `create`, and then `work` if that gave a program. For large code it calls both at once.
cl_program create_and(size_t code_size, auto create, const std::function<void()>& work) {
    constexpr size_t least_for_a_thread = size_t{256} << 10;
    std::future<void> task;
    if (code_size >= least_for_a_thread && os::processor_count() > 1 && !os::holds_loader_lock()) {
        task = os::start_task([&work, &table = cl::below()] {
            const cl::TableScope scope(table);
            work();
        });
    }
    cl::Handle<cl_program> program(create());
    if (task.valid()) {
        task.get();
    } else if (program) {
        work();
    }
    return program.release();
}

}  // namespace clcache::engine
