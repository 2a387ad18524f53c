#pragma once

#include "cl/api.hpp"

namespace clcache::driver {

/// On PoCL 7, a kernel that came from a binary reports a preferred work-group multiple of 0, which
/// applications divide by. For a caller whose kernel queries never reach clcache, this gives such a
/// kernel a copy of PoCL's dispatch table that answers with the device's multiple, as a kernel from
/// source does. PoCL checks its objects by other fields, and never calls through a table.
///
/// Call it before anyone else has the kernel. Returns whether it now answers well for `device`.
bool fix_work_group_multiple(cl_kernel kernel, cl_device_id device);

}  // namespace clcache::driver
