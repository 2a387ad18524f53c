// Carries out a request on the driver, with no application and no cache.
#pragma once

#include "cl/api.hpp"
#include "key/request.hpp"

namespace clcache::engine {

cl::Handle<cl_program> create_program(cl_context context, const Request& request);
/// Builds or compiles. Returns the driver's status.
cl_int run_request(cl_program program, const Request& request, const cl::Devices& devices,
                   const std::string& salt = "");
/// Throws cl::Error.
cl::Handle<cl_program> link_programs(cl_context context, const cl::Devices& devices,
                                     const std::string& options,
                                     const std::vector<cl::Handle<cl_program>>& inputs);
/// The program is not yet built. Throws cl::Error.
cl::Handle<cl_program> create_from_binaries(cl_context context, const cl::Devices& devices,
                                            const std::vector<std::string>& binaries);

}  // namespace clcache::engine
