// clCreateProgramWithBinary. Only a binary that the driver has yet to compile concerns the cache.
#include "engine/engine.hpp"
#include "engine/program.hpp"
#include "key/key.hpp"

namespace clcache::engine {

cl_program create_with_binary(const std::function<std::shared_ptr<Cache>()>& get_cache,
                              cl_context context, cl_uint count, const cl_device_id* devices,
                              const size_t* sizes, const unsigned char** binaries, cl_int* statuses,
                              cl_int* status) {
    std::vector<std::string_view> given;
    for (cl_uint i = 0; sizes != nullptr && binaries != nullptr && i < count; ++i)
        given.emplace_back(reinterpret_cast<const char*>(binaries[i]),
                           binaries[i] != nullptr ? sizes[i] : 0);
    const auto is_ir = [](std::string_view binary) { return !driver::ir_format(binary).empty(); };
    // While the driver copies a large binary, another processor does what needs no driver.
    std::shared_ptr<Cache> cache;
    Checksum sum{};
    const auto prepare = [&] {
        if ((cache = get_cache())) sum = checksum_of_binary(given[0]);
    };
    const bool is_large = !given.empty() && given[0].size() > size_t{256} << 10 && is_ir(given[0]);
    std::future<void> prepared =
        is_large ? os::start(prepare) : std::async(std::launch::deferred, prepare);
    cl_program origin = cl::below().clCreateProgramWithBinary(context, count, devices, sizes,
                                                              binaries, statuses, status);
    if (origin == nullptr || given.empty()) return origin;

    // For native code, the driver is asked nothing.
    const driver::Traits* traits =
        std::ranges::any_of(given, is_ir) ? &driver::traits_of(devices[0]) : nullptr;
    if (traits == nullptr || traits->binary_is_ir) {
        // The library leaves the counting to the layer below it.
        if (Program::handle_table == nullptr) run_channel::send(run_channel::Message::own_binary);
        return origin;
    }
    prepared.get();
    if (!cache) return origin;
    Request request{.kind = CodeKind::binary};
    if (std::ranges::adjacent_find(given, std::not_equal_to()) != given.end()) {
        request.code = nullptr;
    } else if (traits->exports_ir_unchanged && traits->caches_ir(given[0])) {
        request.binary_checksum = sum;
    } else {
        request.code = std::make_shared<std::string>(given[0]);
    }
    return Program::adopt(cache, origin, std::move(request))->handle();
}

}  // namespace clcache::engine
