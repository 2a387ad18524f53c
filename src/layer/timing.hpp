#pragma once

#include <CL/cl_icd.h>

namespace clcache::layer {

/// For `clcache run --report` alone: times the driver's start and each kernel's first launch.
void hook_timing(cl_icd_dispatch& table);

}  // namespace clcache::layer
