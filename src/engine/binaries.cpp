// clCreateProgramWithBinary. Only a binary that the driver has yet to compile concerns the cache.
#include "engine/engine.hpp"
#include "engine/program.hpp"
#include "key/key.hpp"

namespace clcache::engine {

cl_program create_with_binary(const std::function<std::shared_ptr<Cache>()>& get_cache,
                              cl_context context, cl_uint count, const cl_device_id* devices,
                              const size_t* sizes, const unsigned char** binaries, cl_int* statuses,
                              cl_int* status) {
    cl_program origin = cl::below().clCreateProgramWithBinary(context, count, devices, sizes,
                                                              binaries, statuses, status);
    if (origin == nullptr || count == 0) return origin;
    std::vector<std::string_view> given;
    given.reserve(count);
    for (cl_uint i = 0; i < count; ++i)
        given.emplace_back(reinterpret_cast<const char*>(binaries[i]), sizes[i]);
    const auto is_ir = [](std::string_view binary) { return !driver::ir_format(binary).empty(); };
    // For native code, the driver is asked nothing.
    const driver::Traits* traits =
        std::ranges::any_of(given, is_ir) ? &driver::traits_of(devices[0]) : nullptr;
    if (traits == nullptr || traits->binary_is_ir) {
        // The library leaves the counting to the layer below it.
        if (Program::handle_table == nullptr) run_channel::send(run_channel::Message::own_binary);
        return origin;
    }
    const std::shared_ptr<Cache> cache = get_cache();
    if (!cache) return origin;
    Request request{.kind = CodeKind::binary};
    if (std::ranges::adjacent_find(given, std::not_equal_to()) != given.end()) {
        request.code = nullptr;
    } else if (traits->exports_ir_unchanged && traits->caches_ir(given[0])) {
        request.binary_checksum = checksum_of_binary(given[0]);
    } else {
        request.code = std::make_shared<std::string>(given[0]);
    }
    return Program::adopt(cache, origin, std::move(request))->handle();
}

}  // namespace clcache::engine
