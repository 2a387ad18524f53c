// With a callback, the driver decides whether a build ends inside the call or after it, and what
// the call returns. So it gets a callback of ours, and the application's runs once we are done.
#pragma once

#include <functional>

#include "cl/api.hpp"

namespace clcache::engine {

using Notify = void(CL_CALLBACK*)(cl_program, void*);

struct Callback {
    Notify function = nullptr;
    void* data = nullptr;

    bool is_valid() const { return function != nullptr || data == nullptr; }
    void operator()(cl_program program) const {
        if (function != nullptr) function(program, data);
    }
};

struct BuildEnd {
    cl_int status = CL_SUCCESS;
    cl_program program = nullptr;
};

/// Makes the driver's `call`. Runs `finish` once, when the build has ended, and then, if the driver
/// called back, the application's callback with the handle that `finish` returned.
cl_int call_and_finish(const Callback& callback, const std::function<BuildEnd(Notify, void*)>& call,
                       std::function<cl_program(BuildEnd)> finish);

}  // namespace clcache::engine
