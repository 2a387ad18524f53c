// Records what a program built from source answers, so that a hit can answer the same.
#pragma once

#include "store/entry.hpp"

namespace clcache::compile {

/// `binary` is needed only on a driver that cannot list kernels with long names.
Answers record_answers(cl_program program, cl_device_id device, const driver::Traits& traits,
                       std::string_view binary);
KernelAnswers record_kernel(cl_kernel kernel, cl_device_id device, const driver::Traits& traits);
std::vector<KernelAnswers> record_kernels(cl_program program, cl_device_id device,
                                          const driver::Traits& traits,
                                          const std::vector<std::string>& names);

/// A CL_PROGRAM_BUILD_OPTIONS answer, less what clcache added to the options.
cl::Answer without_salt(cl::Answer options, const std::string& salt);

}  // namespace clcache::compile
