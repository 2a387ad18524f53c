// Does for real a build that an entry stood in for, in the rare case that the driver needs it.
#pragma once

#include "engine/program.hpp"

namespace clcache::engine {

/// Throws if it fails, or if the compiler would no longer read what it would have read then.
void repeat_on(cl_program program, const Request& request, const cl::Devices& devices,
               const driver::Traits& traits);
/// The same in a new program; for a link, with all of its inputs.
cl::Handle<cl_program> repeat(cl_context context, const Request& request,
                              const cl::Devices& devices, const driver::Traits& traits);

}  // namespace clcache::engine
