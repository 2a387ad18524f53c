// clCreateProgramWithBinary. Only a binary that the driver has yet to compile concerns the cache.

#include <algorithm>

#include "engine/engine.hpp"
#include "engine/overlap.hpp"
#include "engine/program.hpp"
#include "key/key.hpp"
#include "util/text.hpp"

namespace clcache::engine {
namespace {

Request request_for(const std::vector<std::string_view>& given, const driver::Traits& traits) {
    Request request{.kind = CodeKind::binary};
    if (std::ranges::adjacent_find(given, std::not_equal_to()) != given.end()) {
        request.code = nullptr;
    } else if (traits.exports_ir_unchanged && traits.caches_ir(given[0])) {
        request.binary_checksum = checksum_of_binary(given[0]);
    } else {
        request.code = std::make_shared<std::string>(given[0]);
    }
    return request;
}

/// The build needs the driver's identity first of all.
void identify_early(Cache& cache, cl_device_id device) try {
    if (!os::holds_loader_lock()) cache.target(device);
} catch (const Uncacheable&) {  // the build finds that out again, and reports it
}

}  // namespace

cl_program create_with_binary(const std::function<std::shared_ptr<Cache>()>& get_cache,
                              cl_context context, cl_uint count, const cl_device_id* devices,
                              const size_t* sizes, const unsigned char** binaries, cl_int* statuses,
                              cl_int* status) {
    const auto create = [&] {
        return cl::below().clCreateProgramWithBinary(context, count, devices, sizes, binaries,
                                                     statuses, status);
    };
    if (count == 0 || devices == nullptr || devices[0] == nullptr || sizes == nullptr ||
        binaries == nullptr || std::ranges::contains(std::span(binaries, count), nullptr))
        return create();
    std::vector<std::string_view> given;
    for (cl_uint i = 0; i < count; ++i)
        given.emplace_back(reinterpret_cast<const char*>(binaries[i]), sizes[i]);
    const auto is_ir = [](std::string_view binary) { return !driver::ir_format(binary).empty(); };

    bool is_compiled_again = false;
    std::shared_ptr<Cache> cache;
    Request request;
    const auto examine = [&] {
        const driver::Traits& traits = driver::traits_of(devices[0]);
        is_compiled_again = !traits.binary_is_ir;
        if (!is_compiled_again || !(cache = get_cache())) return;
        request = request_for(given, traits);
        identify_early(*cache, devices[0]);
    };
    // For native code, the driver is asked nothing.
    cl_program origin =
        std::ranges::any_of(given, is_ir) ? create_and(sizes[0], create, examine) : create();
    if (origin == nullptr) return nullptr;
    // The library leaves the counting to the layer below it.
    if (!is_compiled_again && Program::handle_table == nullptr)
        run_channel::send(run_channel::Message::own_binary);
    return cache ? Program::adopt(cache, origin, std::move(request))->handle() : origin;
}

}  // namespace clcache::engine
