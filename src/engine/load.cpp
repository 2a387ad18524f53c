#include "engine/load.hpp"

#include "compile/answers.hpp"
#include "compile/replay.hpp"
#include "engine/other_layers.hpp"
#include "os/resources.hpp"
#include "store/crash_guard.hpp"
#include "util/text.hpp"

namespace clcache::engine {
namespace {

struct Loaded {
    cl::Handle<cl_program> program;
    std::vector<std::string> program_ids;  ///< the driver's, for each build
};

enum class Code { portable, native };

Loaded hand_to_driver(cl_context context, const std::vector<Build>& builds, Code code) {
    const driver::Behaviour& behaviour = builds.front().target->traits->behaviour();
    Loaded loaded;
    cl::Devices devices;
    std::vector<std::string> binaries;
    std::map<const Request*, cl::Devices> to_build;
    for (const Build& build : builds) {
        const Entry& entry = build.served->entry;
        devices.push_back(build.device);
        binaries.push_back(
            (code == Code::native && !entry.native.empty() ? entry.native : entry.binary).unpack());
        behaviour.prepare_binary(binaries.back());
        loaded.program_ids.push_back(behaviour.program_id(binaries.back()));
        if (entry.is_executable()) to_build[build.request.get()].push_back(build.device);
    }
    loaded.program = compile::create_from_binaries(context, devices, binaries);
    // Some options act on a binary too, and the driver gets to refuse bad ones.
    for (const auto& [request, some] : to_build) {
        cl::check(cl::below().clBuildProgram(loaded.program.get(), cl::count(some), some.data(),
                                             request->load_options.c_str(), nullptr, nullptr),
                  "clBuildProgram");
    }
    return loaded;
}

/// The first release did not notice layers that are installed system-wide, and stored what they had
/// changed. An unknown driver may report options of its own, so it cannot be judged.
void refuse_if_built_under_a_layer(const Entry& entry, const Lookup& lookup) {
    if (lookup.traits().platform.empty()) return;
    const std::string sent = entry.description.options + lookup.inputs().driver_options;
    const std::string added = added_option(sent, entry.description.answers.options.text());
    // A driver may report a value with other quotes, so only a new name proves anything.
    if (!added.empty() && !sent.contains(added.substr(2, added.find_first_of("=\"' ") - 2)))
        throw std::runtime_error("a layer had added the option " + added);
}

Loaded hand_best_to_driver(cl_context context, const std::vector<Build>& builds,
                           const Settings& settings) {
    if (settings.native && !builds.front().served->entry.native.empty()) {
        try {
            return hand_to_driver(context, builds, Code::native);
        } catch (const cl::Error&) {  // the portable binary is still there
        }
    }
    return hand_to_driver(context, builds, Code::portable);
}

/// Oclgrind reads a huge string more slowly from its binary than from source. `load_time` is
/// processor time, which a busy machine does not lengthen.
void set_aside_if_slower_than_source(const Lookup& lookup, const std::vector<Build>& builds,
                                     Micros load_time) {
    // A driver's own cache may have made the recorded build look quick.
    const bool may_have_cache =
        !lookup.traits().own_cache_off.empty() || lookup.traits().own_cache_misses_headers;
    Micros build_time{};
    for (const Build& build : builds) build_time += Micros(build.served->entry.build_micros);
    if (may_have_cache || load_time < build_time * 5 / 4 + 100ms) return;
    for (const Build& build : builds)
        lookup.cache().store.mark(build.served->entry.key, Item::set_aside);
}

}  // namespace

cl::Handle<cl_program> load(Lookup& lookup, cl_context context, const std::vector<Build>& builds) {
    Cache& cache = lookup.cache();
    const auto guards = std::make_shared<std::vector<CrashGuard>>();
    for (const Build& build : builds)
        guards->emplace_back(cache.store, build.served->entry.key, CrashGuard::Work::load);
    const auto clear_guards = [&] {
        if (cache.write_behind.is_on()) std::ranges::for_each(*guards, &CrashGuard::note_success);
        cache.write_behind.add([guards] { std::ranges::for_each(*guards, &CrashGuard::clear); });
    };
    Loaded loaded;
    const Micros time_before = os::thread_time();
    try {
        for (const Build& build : builds)
            refuse_if_built_under_a_layer(build.served->entry, lookup);
        loaded = hand_best_to_driver(context, builds, cache.settings);
    } catch (const std::exception& failure) {
        if (!cl::is_shortage(failure)) {
            if (lookup.confirm_keys()) lookup.discard_entries(failure.what());
            return {};
        }
        clear_guards();
        throw Uncacheable(Reason::out_of_memory, failure.what());
    }
    const Micros load_time = os::thread_time() - time_before;
    clear_guards();
    if (!lookup.confirm_keys()) return {};
    if (const Build& last = builds.back();
        last.served->entry.is_executable() && !lookup.traits().binary_keeps_options)
        require_unchanged_options(loaded.program.get(), last.device,
                                  last.request->load_options + lookup.inputs().driver_options);
    try {
        set_aside_if_slower_than_source(lookup, builds, load_time);
        for (size_t i = 0; i < builds.size() && !lookup.inputs().variables_changed; ++i) {
            // The builder of a provisional entry, on another machine, is about to improve it.
            const auto* response = lookup.leases().response(builds[i].served->entry.key);
            if (response == nullptr || !response->fetched || !response->fetched->provisional)
                cache.scheduler.improve(builds[i].served->entry, *builds[i].target,
                                        loaded.program_ids[i]);
        }
    } catch (const std::exception&) {  // the entry serves as it is
    }
    return std::move(loaded.program);
}

void require_own_answers(cl_program loaded, const Build& build, const Lookup& lookup) {
    const driver::Traits& traits = lookup.traits();
    const bool argument_info = lookup.inputs().options.argument_info;
    if (!argument_info && !traits.kernels_need_fixing) return;
    // What a driver loses of one kernel it loses of all, but not every kernel has arguments.
    for (const std::string& name : build.served->entry.kernel_names()) {
        const KernelAnswers* recorded = argument_info ? build.served->kernel(name) : nullptr;
        if (recorded == nullptr && !traits.kernels_need_fixing) continue;
        const cl::Handle kernel(cl::below().clCreateKernel(loaded, name.c_str(), nullptr));
        if (!kernel) continue;
        if (!traits.behaviour().fix_kernel(kernel.get(), build.device)) {
            throw Uncacheable(Reason::kernel_queries,
                              "this driver loses work-group info: use dropin.h");
        }
        if (!argument_info) return;
        if (recorded == nullptr || recorded->arguments.empty()) continue;
        if (compile::record_kernel(kernel.get(), build.device, traits).arguments ==
            recorded->arguments)
            return;
        throw Uncacheable(Reason::kernel_queries, "this driver loses argument info: use dropin.h");
    }
}

}  // namespace clcache::engine
