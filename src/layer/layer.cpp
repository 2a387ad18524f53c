// The OpenCL layer. It hands out the driver's own handles and hooks only calls on programs and on
// kernels' lifetimes and queries, so a launch costs what it cost before.
#include <CL/cl_layer.h>

#include <bit>
#include <mutex>

#include "engine/controls.hpp"
#include "engine/table.hpp"
#include "layer/timing.hpp"
#include "os/module.hpp"

namespace {

using namespace clcache;

constexpr cl_uint table_size = sizeof(cl_icd_dispatch) / sizeof(void*);

/// A process can hold several loaders, each with its own layers below ours. OpenCL's functions take
/// no argument that tells them apart, so each loader gets its own set of entry points.
template <size_t number>
struct EntryPoints {
    static inline cl_icd_dispatch below{};
    static inline cl_icd_dispatch ours{};
    static inline engine::Controls controls{};

    static void* extension_function(const char* name) {
        return engine::extension_function(name, below.clGetExtensionFunctionAddress(name));
    }
    static void* extension_function_for(cl_platform_id platform, const char* name) {
        if (name != nullptr && std::string_view(name) == engine::layer_probe) return &controls;
        return engine::extension_function(
            name, below.clGetExtensionFunctionAddressForPlatform(platform, name));
    }

    static const cl_icd_dispatch* hook() {
        ours = below;
        engine::hook<Cache::of_process, &below>(ours);
        ours.clGetExtensionFunctionAddress = engine::no_throw<extension_function>;
        ours.clGetExtensionFunctionAddressForPlatform = engine::no_throw<extension_function_for>;
        if (!os::variable(run_channel::timing_variable).empty()) layer::hook_timing<&below>(ours);
        controls = engine::controls();
        controls.create = engine::entry_point<&below, engine::create_in>;
        return &ours;
    }
};

struct Slot {
    cl_icd_dispatch* below;
    const cl_icd_dispatch* (*hook)();
    const cl_icd_dispatch* ours = nullptr;  ///< null until a loader has used the slot
};

template <size_t... numbers>
constexpr auto make_slots(std::index_sequence<numbers...> /*numbers*/) {
    return std::array{Slot{&EntryPoints<numbers>::below, EntryPoints<numbers>::hook}...};
}
constinit std::array slots = make_slots(std::make_index_sequence<8>());
std::mutex slots_mutex;

/// Not every loader tells its layers when it is unloaded.
bool was_unloaded(const cl_icd_dispatch& table) {
    const std::vector<os::Module> modules = os::modules();
    const auto functions = std::bit_cast<std::array<const void*, table_size>>(table);
    return std::ranges::any_of(functions, [&](const void* function) {
        return function != nullptr && std::ranges::none_of(modules, [&](const os::Module& module) {
                   return module.holds(function);
               });
    });
}

/// As when one copy of the layer is registered, and `clcache run` brings another. The lower one
/// would wait for the lease that the upper one holds.
bool has_another_copy(const cl_icd_dispatch& below) {
    const auto* function =
        reinterpret_cast<const void*>(below.clGetExtensionFunctionAddressForPlatform);
    return os::module_path(function).filename() == os::layer_file;
}

/// Our table for a loader that has this one below us. Null if all slots are taken.
const cl_icd_dispatch* attach(const cl_icd_dispatch& below) {
    const std::lock_guard lock(slots_mutex);
    for (const Slot& slot : slots) {
        if (slot.ours != nullptr && std::memcmp(slot.below, &below, sizeof below) == 0)
            return slot.ours;
    }
    for (Slot& slot : slots) {
        if (slot.ours != nullptr && !was_unloaded(*slot.below)) continue;
        *slot.below = below;
        return slot.ours = slot.hook();
    }
    return nullptr;
}

}  // namespace

#ifndef _WIN32  // there layer.def exports them
#pragma GCC visibility push(default)
#endif
extern "C" {

cl_int CL_API_CALL clGetLayerInfo(cl_layer_info param_name, size_t param_value_size,
                                  void* param_value, size_t* param_value_size_ret) {
    cl::Answer answer;
    if (param_name == CL_LAYER_API_VERSION)
        answer = cl::Answer::of(cl_layer_api_version{CL_LAYER_API_VERSION_100});
    if (param_name == CL_LAYER_NAME) answer = cl::Answer::of_text("clcache");
    return answer.give(param_value_size, param_value, param_value_size_ret);
}

cl_int CL_API_CALL clInitLayer(cl_uint num_entries, const cl_icd_dispatch* target_dispatch,
                               cl_uint* num_entries_ret,
                               const cl_icd_dispatch** layer_dispatch_ret) {
    if (target_dispatch == nullptr || num_entries_ret == nullptr || layer_dispatch_ret == nullptr) {
        return CL_INVALID_VALUE;
    }
    *num_entries_ret = std::min(num_entries, table_size);
    cl_icd_dispatch below{};
    std::memcpy(&below, target_dispatch, *num_entries_ret * sizeof(void*));
    try {
        *layer_dispatch_ret = has_another_copy(below) ? new cl_icd_dispatch(below) : attach(below);
        if (*layer_dispatch_ret == nullptr) return CL_INVALID_OPERATION;
        os::restore_cut_list("OPENCL_LAYERS", os::layer_file);
    } catch (const std::exception&) {
        return CL_OUT_OF_HOST_MEMORY;
    }
    run_channel::send(run_channel::Message::attached);
    return CL_SUCCESS;
}

cl_int CL_API_CALL clInitLayerWithProperties(cl_uint num_entries,
                                             const cl_icd_dispatch* target_dispatch,
                                             cl_uint* num_entries_ret,
                                             const cl_icd_dispatch** layer_dispatch_ret,
                                             const cl_properties* /*properties*/) {
    return clInitLayer(num_entries, target_dispatch, num_entries_ret, layer_dispatch_ret);
}

cl_int CL_API_CALL clDeinitLayer() {
    return CL_SUCCESS;
}

}  // extern "C"
#ifndef _WIN32
#pragma GCC visibility pop
#endif
