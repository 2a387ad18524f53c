// clBuildProgram and clCompileProgram.

#include <algorithm>

#include "compile/replay.hpp"
#include "engine/engine.hpp"
#include "engine/load.hpp"
#include "engine/other_layers.hpp"
#include "engine/repeat.hpp"
#include "engine/save.hpp"
#include "util/text.hpp"

namespace clcache::engine {
namespace {

struct Call {
    cl_uint device_count = 0;
    const cl_device_id* devices = nullptr;
    const char* options = nullptr;
    Callback callback;
    /// The rest of the application's arguments. May throw Uncacheable.
    std::function<Request(const Program&)> request;
    std::function<cl_int(cl_program, const char* options, Notify, void*)> to_driver;
    KernelCalls kernel_calls = KernelCalls::through_engine;
};

/// One build of a program runs at a time. The lock may be released on another thread, and is so
/// before the application's callback, which may build again. It keeps the handle valid too.
class BuildLock : NonCopyable {
public:
    explicit BuildLock(std::shared_ptr<Program> program) : program_(std::move(program)) {
        program_->begin_build();
    }
    ~BuildLock() {
        end();
        program_->drop_build_reference();
    }
    void end() {
        if (!std::exchange(ended_, true)) program_->end_build();
    }

private:
    std::shared_ptr<Program> program_;
    bool ended_ = false;
};

/// The devices that a build leaves as they are.
std::vector<Build> kept_builds(Program& program, const State& state, const Call& call) {
    std::vector<Build> kept;
    if (call.device_count == 0 || call.devices == nullptr ||
        program.traits().build_is_for_all_devices || program.traits().build_drops_other_devices) {
        return kept;
    }
    std::ranges::copy_if(state.builds, std::back_inserter(kept), [&](const Build& build) {
        return !std::ranges::contains(std::span(call.devices, call.device_count), build.device);
    });
    return kept;
}

bool may_have_kernels(Program& program, const State& state, const Call& call) {
    if (program.has_kernels()) return true;
    if (state.builds.empty()) return false;
    return cl::info(program.serving(state), CL_PROGRAM_REFERENCE_COUNT).as<cl_uint>() > 1 ||
           (call.kernel_calls == KernelCalls::direct && program.traits().hides_kernel_references);
}

/// A program with kernels must not be built again. After a hit, the loaded program has them.
bool is_refused(Program& program, const State& state, const Call& call) {
    if (!state.loaded || !may_have_kernels(program, state, call)) return false;
    const driver::RebuildWithKernels rule = program.traits().rebuild_with_kernels;
    if (rule != driver::RebuildWithKernels::ask_the_driver)
        return rule == driver::RebuildWithKernels::refused;
    const Build& last = state.builds.front();
    return last.served->entry.is_executable() &&
           cl::below().clBuildProgram(state.loaded.get(), 1, &last.device,
                                      last.request->load_options.c_str(), nullptr,
                                      nullptr) == CL_INVALID_OPERATION;
}

/// Kernels come from one program. So when some devices have an entry and some have none, those are
/// built in a scratch program, and all are loaded from binaries.
bool build_missing(Lookup& lookup, cl_context context) {
    const cl::Devices missing = lookup.missing();
    const Request& request = lookup.request();
    if (request.binary_checksum) return false;  // only the application's program has the code
    const cl::Handle<cl_program> scratch = compile::create_program(context, request, missing);
    const Stopwatch stopwatch;
    if (compile::run_request(scratch.get(), request, missing, lookup.salt()) != CL_SUCCESS)
        return false;
    save_missing(lookup, scratch.get(), missing, stopwatch.micros(),
                 background::Scheduler::Need::now);
    return lookup.missing().empty();
}

/// Gives the program its code from entries, if there are entries to be had.
bool serve(Program& program, const State& before, const Call& call, Lookup& lookup) {
    // Only the driver knows whether the kernels of a build from source forbid another.
    if (!before.loaded && may_have_kernels(program, before, call)) return false;
    if (before.failed && lookup.traits().remembers_failure) return false;
    std::vector<Build> builds = kept_builds(program, before, call);
    if (lookup.missing().size() == lookup.slots().size() && (builds.empty() || !before.is_served()))
        return false;
    for (Build& build : builds) {
        if (build.served) continue;
        std::optional<Entry> entry =
            build.key ? program.cache()->store.load(*build.key) : std::nullopt;
        if (!entry) return false;
        build.served = std::make_shared<CachedBuild>(std::move(*entry));
    }
    auto* context = cl::info(program.origin(), CL_PROGRAM_CONTEXT).as<cl_context>();
    if (!lookup.missing().empty() && !build_missing(lookup, context)) return false;
    for (Build& build : lookup.builds(Lookup::Ending::served)) builds.push_back(std::move(build));

    cl::Handle<cl_program> loaded = load(lookup, context, builds);
    if (!loaded) return false;
    if (call.kernel_calls == KernelCalls::direct)
        require_own_answers(loaded.get(), builds.back(), lookup);
    program.set_state(
        std::make_shared<State>(State{.builds = std::move(builds),
                                      .loaded = std::move(loaded),
                                      .outcome = lookup.outcome(Lookup::Ending::served)}));
    return true;
}

/// Gives the application's own program the builds that entries stood in for.
std::vector<Build> build_for_real(Program& program, std::vector<Build> builds) {
    std::erase_if(builds, [&](Build& build) {
        try {
            if (std::exchange(build.served, nullptr)) {
                repeat_on(program.origin(), *build.request, {build.device}, *build.target->traits);
            }
            return false;
        } catch (const std::exception&) {
            return true;
        }
    });
    return builds;
}

/// The driver turned the call down before it touched the program.
bool was_turned_down(cl_int status) {
    return status == CL_INVALID_VALUE || status == CL_INVALID_DEVICE ||
           status == CL_INVALID_OPERATION || status == CL_INVALID_PROGRAM;
}

cl_int build_from_source(const std::shared_ptr<Program>& program,
                         const std::shared_ptr<const State>& before, const Call& call,
                         const std::shared_ptr<Lookup>& lookup,
                         const std::shared_ptr<BuildLock>& build_lock) {
    const std::vector<Build> kept = build_for_real(*program, kept_builds(*program, *before, call));
    const std::string salted = (call.options != nullptr ? call.options : "") + lookup->salt();
    const char* options = lookup->salt().empty() ? call.options : salted.c_str();
    program->set_state(
        std::make_shared<State>(State{kept, {}}));  // until it ends, the driver answers

    const auto to_driver = [&](Notify notify, void* data) {
        const cl_int status = call.to_driver(program->origin(), options, notify, data);
        // Whether bad options undo the build before is the driver's to decide.
        if (before->loaded &&
            (status == CL_INVALID_BUILD_OPTIONS || status == CL_INVALID_COMPILER_OPTIONS)) {
            build_for_real(*program, before->builds);
            call.to_driver(program->origin(), options, nullptr, nullptr);
        }
        return BuildEnd{status, program->origin()};
    };
    return call_and_finish(call.callback, to_driver, [=, stopwatch = Stopwatch()](BuildEnd ending) {
        const auto state = std::make_shared<State>(
            save_result(*lookup, program->origin(), ending.status, stopwatch.micros()));
        state->builds.insert(state->builds.begin(), kept.begin(), kept.end());
        program->set_state(was_turned_down(ending.status) ? before : state);
        lookup->report(state->failed ? Lookup::Ending::failed : Lookup::Ending::built);
        build_lock->end();
        return program->handle();
    });
}

Request request_of(const Program& program, const Call& call) {
    if (program.opted_out) throw Uncacheable(Reason::opted_out, "the application asked for that");
    if (!program.code() && program.kind() == CodeKind::binary)
        throw Uncacheable(Reason::unusual_call, "its binaries differ between devices");
    if (!program.code() || !call.callback.is_valid())
        throw Uncacheable(Reason::unusual_call, "its arguments");
    Request request = call.request(program);
    request.options = call.options != nullptr ? call.options : "";
    require_unchanged_source(program.origin(), request);
    return request;
}

/// A program from binaries has only the devices that those were given for.
cl::Answer devices_of(const Program& program) {
    if (program.kind() == CodeKind::binary) return cl::info(program.origin(), CL_PROGRAM_DEVICES);
    return cl::info(cl::info(program.origin(), CL_PROGRAM_CONTEXT).as<cl_context>(),
                    CL_CONTEXT_DEVICES);
}

/// The specification does not let a linked program be built, but drivers do, each in its own way.
/// A program from a binary cannot show what they would do, so the link is first done for real.
cl_int build_linked(Program& program, std::shared_ptr<const State> state, const Call& call,
                    const std::shared_ptr<BuildLock>& build_lock) {
    if (state->is_served()) {
        if (program.has_kernels()) return CL_INVALID_OPERATION;
        auto real =
            std::make_shared<State>(State{.builds = state->builds, .outcome = state->outcome});
        cl::Devices devices;
        for (Build& build : real->builds) {
            devices.push_back(build.device);
            build.served = nullptr;
            build.key.reset();
        }
        try {
            real->loaded = repeat(cl::info(program.origin(), CL_PROGRAM_CONTEXT).as<cl_context>(),
                                  *state->builds.front().request, devices, program.traits());
        } catch (const std::exception&) {
            return CL_INVALID_OPERATION;
        }
        program.set_state(state = real);
    }
    const auto to_driver = [&](Notify notify, void* data) {
        return BuildEnd{call.to_driver(state->loaded.get(), call.options, notify, data)};
    };
    return call_and_finish(call.callback, to_driver,
                           [build_lock, handle = program.handle()](BuildEnd) {
                               build_lock->end();
                               return handle;
                           });
}

cl_int build(cl_program handle, const Call& call) {
    const std::shared_ptr<Program> program = Program::find(handle);
    if (!program)
        return call.to_driver(handle, call.options, call.callback.function, call.callback.data);

    const auto build_lock = std::make_shared<BuildLock>(program);
    const std::shared_ptr<const State> before = program->state();
    if (!program->code() && program->kind() != CodeKind::binary &&
        (before->is_served() || before->loaded))
        return build_linked(*program, before, call, build_lock);
    if (call.callback.is_valid() && is_refused(*program, *before, call))
        return CL_INVALID_OPERATION;

    const auto lookup = std::make_shared<Lookup>(program->cache());
    bool served = false;
    lookup->attempt([&] {
        const Request request = request_of(*program, call);
        const cl::Devices devices = chosen_devices(*program->cache(), devices_of(*program),
                                                   call.device_count, call.devices);
        do {
            lookup->find(request, devices);
            served = serve(*program, *before, call, *lookup);
        } while (!lookup->confirm_keys());
    });
    if (!served) return build_from_source(program, before, call, lookup, build_lock);

    lookup->report(Lookup::Ending::served);
    build_lock->end();
    call.callback(handle);
    return CL_SUCCESS;
}

std::vector<NamedText> embedded_headers(cl_uint count, const cl_program* headers,
                                        const char** names) {
    if ((count == 0) != (headers == nullptr) || (count == 0) != (names == nullptr)) {
        throw Uncacheable(Reason::unusual_call, "its header list");
    }
    std::vector<NamedText> embedded;
    for (cl_uint i = 0; i < count; ++i) {
        const std::shared_ptr<Program> header = Program::find(headers[i]);
        if (!header || !header->code() || header->kind() == CodeKind::binary ||
            names[i] == nullptr) {
            throw Uncacheable(Reason::unusual_call,
                              "a header that was not created through clcache");
        }
        embedded.push_back({names[i], *header->code()});
    }
    return embedded;
}

}  // namespace

cl_int build_program(KernelCalls calls, cl_program handle, cl_uint device_count,
                     const cl_device_id* devices, const char* options, Notify notify, void* data) {
    const auto request = [](const Program& program) { return program.request(Step::build); };
    const auto to_driver = [&](cl_program program, auto... rest) {
        return cl::below().clBuildProgram(program, device_count, devices, rest...);
    };
    return build(handle,
                 {device_count, devices, options, {notify, data}, request, to_driver, calls});
}

cl_int compile_program(cl_program handle, cl_uint device_count, const cl_device_id* devices,
                       const char* options, cl_uint header_count, const cl_program* headers,
                       const char** header_names, Notify notify, void* data) {
    std::vector<cl_program> origins;
    for (cl_uint i = 0; headers != nullptr && i < header_count; ++i)
        origins.push_back(origin_of(headers[i]));
    const auto request = [&](const Program& program) {
        Request made = program.request(Step::compile);
        made.embedded_headers = embedded_headers(header_count, headers, header_names);
        return made;
    };
    const auto to_driver = [&](cl_program program, const char* text, auto... callback) {
        return cl::below().clCompileProgram(program, device_count, devices, text, header_count,
                                            origins.empty() ? headers : origins.data(),
                                            header_names, callback...);
    };
    return build(handle, {device_count, devices, options, {notify, data}, request, to_driver});
}

}  // namespace clcache::engine
