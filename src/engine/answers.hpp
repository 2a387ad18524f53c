// Writes down what a program built from source answers, so that a hit can answer the same.
#pragma once

#include "store/entry.hpp"

namespace clcache::engine {

Answers record_answers(cl_program program, cl_device_id device);
KernelAnswers record_kernel(cl_kernel kernel, cl_device_id device);
std::vector<KernelAnswers> record_kernels(cl_program program, cl_device_id device);

/// A CL_PROGRAM_BUILD_OPTIONS answer, less what clcache added to the options.
cl::Answer without_salt(cl::Answer options, const std::string& salt);

}  // namespace clcache::engine
