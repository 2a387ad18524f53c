// Carries out a request with no application: on the driver or, given its table, through the engine.
#pragma once

#include "cl/api.hpp"
#include "key/request.hpp"

namespace clcache::compile {

using Programs = std::vector<cl::Handle<cl_program>>;

/// Throws cl::Error.
cl::Handle<cl_program> create_program(cl_context context, const Request& request,
                                      const cl::Devices& devices,
                                      const cl_icd_dispatch& api = cl::below());
/// Builds or compiles. Returns the status.
cl_int run_request(cl_program program, const Request& request, const cl::Devices& devices,
                   const std::string& salt = "", const cl_icd_dispatch& api = cl::below());

struct BuiltProgram {
    cl::Handle<cl_program> program;  ///< after a failure it may still be there, with the log
    cl_int status = CL_SUCCESS;

    /// Throws cl::Error.
    cl::Handle<cl_program> or_throw() &&;
};
/// Creates a program and runs the request, or links the `inputs`.
BuiltProgram make_program(cl_context context, const Request& request, const cl::Devices& devices,
                          const Programs& inputs, const std::string& salt = "",
                          const cl_icd_dispatch& api = cl::below());

/// The program is not yet built. Throws cl::Error.
cl::Handle<cl_program> create_from_binaries(cl_context context, const cl::Devices& devices,
                                            const std::vector<std::string>& binaries,
                                            const cl_icd_dispatch& api = cl::below());

}  // namespace clcache::compile
