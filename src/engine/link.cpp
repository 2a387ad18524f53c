// clLinkProgram. Its key is made from the keys of its inputs.
#include "engine/engine.hpp"
#include "engine/load.hpp"
#include "engine/repeat.hpp"
#include "engine/save.hpp"
#include "util/archive.hpp"

namespace clcache::engine {
namespace {

struct Input {
    cl_program handle = nullptr;
    std::shared_ptr<Program> program;  ///< null if the application made it from a binary
    std::shared_ptr<const State> state;

    Key key(cl_device_id device) const {
        if (program) {
            const Build* build = state->find(device);
            if (build != nullptr && build->key) return *build->key;
        } else if (handle != nullptr && cl::info(handle, CL_PROGRAM_SOURCE).text().empty()) {
            const auto type =
                cl::info(handle, device, CL_PROGRAM_BINARY_TYPE).as<cl_program_binary_type>();
            // A driver may give no binary back from a program that was made from one and never
            // built.
            if ((type == CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT ||
                 type == CL_PROGRAM_BINARY_TYPE_LIBRARY) &&
                cl::info(handle, CL_PROGRAM_BINARY_SIZES).as<size_t>() > 0) {
                return sha256(encode("binary", cl::binary_of(handle, device, {device})));
            }
        }
        throw Uncacheable(Reason::link_input, "an input is not cached");
    }

    /// Null unless one request made it for all of its devices.
    std::shared_ptr<const Request> request() const {
        if (!program || state->builds.empty()) return nullptr;
        const std::shared_ptr<const Request>& first = state->builds.front().request;
        return first == state->builds.back().request ? first : nullptr;
    }
};

/// The driver's programs to link.
struct RealInputs {
    std::vector<cl_program> programs;
    std::vector<cl::Handle<cl_program>> repeated;

    explicit RealInputs(const std::vector<Input>& inputs) {
        for (const Input& input : inputs) {
            programs.push_back(input.program ? input.program->serving(*input.state) : input.handle);
            if (input.request() && input.state->is_served()) replace_with_source(input);
        }
    }

private:
    void replace_with_source(const Input& input) {
        try {
            cl::Devices devices;
            for (const Build& build : input.state->builds) devices.push_back(build.device);
            const driver::Traits& traits = input.program->traits();
            if (!traits.link_needs_source) return;
            auto* context = cl::info(input.program->origin(), CL_PROGRAM_CONTEXT).as<cl_context>();
            programs.back() =
                repeated.emplace_back(repeat(context, *input.request(), devices, traits)).get();
        } catch (const std::exception&) {  // the object from the cache links to the same code
        }
    }
};

/// The link's result, which the driver may show first to the callback or first to the caller.
struct LinkOutput {
    std::shared_ptr<Cache> cache;
    std::mutex mutex;
    std::shared_ptr<Program> program;

    std::shared_ptr<Program> adopt(cl_program linked) {
        if (linked == nullptr) return nullptr;
        const std::lock_guard lock(mutex);
        if (!program) program = Program::adopt(cache, linked, {.code = nullptr});
        return program;
    }
};

}  // namespace

cl_program link_program(const std::shared_ptr<Cache>& default_cache, cl_context context,
                        cl_uint device_count, const cl_device_id* devices, const char* options,
                        cl_uint input_count, const cl_program* handles, Notify notify, void* data,
                        cl_int* status) {
    std::shared_ptr<Cache> cache = default_cache;
    for (cl_uint i = handles != nullptr ? input_count : 0; i > 0; --i) {
        if (const std::shared_ptr<Program> input = Program::find(handles[i - 1]))
            cache = input->cache();
    }
    if (!cache || handles == nullptr || input_count == 0) {
        return cl::below().clLinkProgram(context, device_count, devices, options, input_count,
                                         handles, notify, data, status);
    }
    const Callback callback{notify, data};
    Request request{.step = Step::link, .options = options != nullptr ? options : ""};
    std::vector<Input> inputs;
    for (cl_program handle : std::span(handles, input_count)) {
        const std::shared_ptr<Program> program = Program::find(handle);
        if (program && program->kind() == CodeKind::binary) {
            inputs.push_back({serving_program_of(handle)});
        } else {
            inputs.push_back({handle, program, program ? program->state() : nullptr});
        }
        request.inputs.push_back(inputs.back().request());
    }

    const auto lookup = std::make_shared<Lookup>(cache);
    const auto result = std::make_shared<LinkOutput>(cache);
    std::shared_ptr<Program> linked;
    lookup->attempt([&] {
        if (context == nullptr || !callback.is_valid())
            throw Uncacheable(Reason::unusual_call, "its arguments");
        lookup->find(
            std::move(request),
            chosen_devices(*cache, cl::info(context, CL_CONTEXT_DEVICES), device_count, devices),
            [&](cl_device_id device) {
                std::vector<Key> keys;
                keys.reserve(inputs.size());
                for (const Input& input : inputs) keys.push_back(input.key(device));
                return keys;
            });
        if (!lookup->missing().empty()) return;
        linked =
            result->adopt(load(*lookup, context, lookup->builds(Lookup::Ending::served)).release());
        if (linked)
            linked->set_state(std::make_shared<State>(
                State{.builds = lookup->builds(Lookup::Ending::served), .outcome = Outcome::hit}));
    });

    cl_int outcome = CL_SUCCESS;
    if (linked) {
        lookup->report(Lookup::Ending::served);
        callback(linked->handle());
    } else {
        const auto real = std::make_shared<const RealInputs>(inputs);
        const auto to_driver = [&](Notify relay, void* relay_data) {
            BuildEnd ending;
            ending.program =
                cl::below().clLinkProgram(context, device_count, devices, options, input_count,
                                          real->programs.data(), relay, relay_data, &ending.status);
            linked = result->adopt(ending.program);
            return ending;
        };
        // An asynchronous link needs `real` until it ends.
        outcome = call_and_finish(
            callback, to_driver, [lookup, result, real, stopwatch = Stopwatch()](BuildEnd ending) {
                const std::shared_ptr<Program> program = result->adopt(ending.program);
                const auto state = std::make_shared<State>(
                    save_result(*lookup, ending.program, ending.status, stopwatch.micros()));
                std::erase_if(state->builds, [](const Build& build) { return !build.key; });
                if (program) program->set_state(state);
                lookup->report(state->failed ? Lookup::Ending::failed : Lookup::Ending::built);
                return program ? program->handle() : nullptr;
            });
    }
    if (status != nullptr) *status = outcome;
    return linked ? linked->handle() : nullptr;
}

}  // namespace clcache::engine
