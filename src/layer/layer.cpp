// The OpenCL layer. It hands out the driver's own handles and hooks only calls on programs and on
// kernels' lifetimes and queries, so a launch costs what it cost before.
#include <CL/cl_layer.h>

#include <atomic>

#include "engine/controls.hpp"
#include "engine/table.hpp"
#include "layer/timing.hpp"

namespace {

using namespace clcache;
using engine::shielded;

constexpr cl_uint table_size = sizeof(cl_icd_dispatch) / sizeof(void*);
cl_icd_dispatch layer_table;
std::atomic<bool> in_use;

void* extension_function(const char* name) {
    return engine::extension_function(name, cl::below.clGetExtensionFunctionAddress(name));
}

void* extension_function_for(cl_platform_id platform, const char* name) {
    if (name != nullptr && std::string_view(name) == engine::layer_probe)
        return const_cast<engine::Controls*>(&engine::controls());
    return engine::extension_function(
        name, cl::below.clGetExtensionFunctionAddressForPlatform(platform, name));
}

void hook(cl_icd_dispatch& table) {
    engine::hook<Cache::of_process>(table);
    table.clGetExtensionFunctionAddress = shielded<extension_function>;
    table.clGetExtensionFunctionAddressForPlatform = shielded<extension_function_for>;
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

cl_int clGetLayerInfo(cl_layer_info param_name, size_t param_value_size, void* param_value,
                      size_t* param_value_size_ret) {
    cl::Answer answer;
    if (param_name == CL_LAYER_API_VERSION)
        answer = cl::Answer::of(cl_layer_api_version{CL_LAYER_API_VERSION_100});
    if (param_name == CL_LAYER_NAME) answer = cl::Answer::of_text("clcache");
    return answer.give(param_value_size, param_value, param_value_size_ret);
}

cl_int clInitLayer(cl_uint num_entries, const cl_icd_dispatch* target_dispatch,
                   cl_uint* num_entries_ret, const cl_icd_dispatch** layer_dispatch_ret) {
    if (target_dispatch == nullptr || num_entries_ret == nullptr || layer_dispatch_ret == nullptr) {
        return CL_INVALID_VALUE;
    }
    // There is one table of what is below, so a second loader or listing goes without us.
    if (in_use.exchange(true)) return CL_INVALID_OPERATION;
    *num_entries_ret = std::min(num_entries, table_size);
    std::memcpy(&cl::below, target_dispatch, *num_entries_ret * sizeof(void*));
    layer_table = cl::below;
    hook(layer_table);
    if (!os::variable(run_channel::timing_variable).empty()) layer::hook_timing(layer_table);
    *layer_dispatch_ret = &layer_table;
    run_channel::send(run_channel::Message::attached);
    return CL_SUCCESS;
}

cl_int clInitLayerWithProperties(cl_uint num_entries, const cl_icd_dispatch* target_dispatch,
                                 cl_uint* num_entries_ret,
                                 const cl_icd_dispatch** layer_dispatch_ret,
                                 const cl_properties* /*properties*/) {
    return clInitLayer(num_entries, target_dispatch, num_entries_ret, layer_dispatch_ret);
}

cl_int clDeinitLayer() {
    in_use = false;
    return CL_SUCCESS;
}

}  // extern "C"
#pragma GCC visibility pop
