// What an application can ask of the engine beyond OpenCL. Where the layer is active its engine
// has the programs, so the library calls the layer's copy of this table. Hence plain C types.
#pragma once

#include "clcache/clcache.h"

namespace clcache::engine {

struct Controls {
    clcache_cache (*open)(const char* const* settings, cl_int* status);
    void (*close)(clcache_cache cache);
    cl_program (*create)(clcache_cache cache, cl_context context, cl_uint count,
                         const char** strings, const size_t* lengths, cl_int* status);
    cl_int (*get_counters)(clcache_cache cache, clcache_counters* counters);
    cl_int (*set_caching)(cl_program program, cl_bool enabled);
    clcache_outcome (*get_outcome)(cl_program program);
};

const Controls& controls();
/// `Controls::create`, which is the only one that calls OpenCL.
cl_program create_in(clcache_cache handle, cl_context context, cl_uint count, const char** strings,
                     const size_t* lengths, cl_int* status);

/// Under this extension function's name the layer gives its table. Change the number with it.
constexpr const char* layer_probe = "clcacheLayerControls1";

}  // namespace clcache::engine
