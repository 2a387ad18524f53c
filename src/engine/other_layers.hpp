// A layer below clcache may change a source or its options on their way to the driver. No key
// covers that, so where there is such a layer, the driver is asked what it got.
#pragma once

#include "cl/api.hpp"
#include "key/request.hpp"

namespace clcache::engine {

/// The other layers that this process is set up with, by variable or system-wide. Usually empty.
const std::string& other_layers();

/// An option that the driver `reported` and was not `sent`, which a layer may have added.
std::string added_option(const std::string& sent, const std::string& reported);

/// These throw Uncacheable.
void require_unchanged_source(cl_program program, const Request& request);
/// After a build with these `options`, from source or from a binary.
void require_unchanged_options(cl_program program, cl_device_id device, const std::string& options);

}  // namespace clcache::engine
