#include "engine/load.hpp"

#include "driver/pocl.hpp"
#include "driver/pocl_kernel.hpp"
#include "engine/answers.hpp"
#include "engine/other_layers.hpp"
#include "engine/replay.hpp"
#include "store/load_guard.hpp"
#include "util/text.hpp"

namespace clcache::engine {
namespace {

std::vector<LoadGuard> stand_guard(const Store& store, const std::vector<Build>& builds) {
    std::vector<LoadGuard> guards;
    const Folder* folder = store.writable();
    for (const Build& build : folder != nullptr ? builds : std::vector<Build>()) {
        const Key& key = build.served->entry.key;
        const LoadGuard& guard = guards.emplace_back(*folder, key);
        if (!guard.is_condemned()) continue;
        store.mark(key, Item::set_aside);
        os::remove(folder->path(key, Item::entry));
        guard.clear();
        throw Uncacheable(Reason::set_aside, "the driver failed twice on entry " + hex(key));
    }
    return guards;
}

struct Loaded {
    cl::Handle<cl_program> program;
    std::vector<std::string> folders;  ///< PoCL's, for each build
};

Loaded hand_to_driver(cl_context context, const std::vector<Build>& builds, bool native) {
    Loaded loaded;
    cl::Devices devices;
    std::vector<std::string> binaries;
    std::map<const Request*, cl::Devices> to_build;
    for (const Build& build : builds) {
        const Entry& entry = build.served->entry;
        devices.push_back(build.device);
        binaries.push_back(
            (native && !entry.native.empty() ? entry.native : entry.binary).unpack());
        driver::pocl::give_own_folder(binaries.back());
        loaded.folders.push_back(driver::pocl::folder_of(binaries.back()));
        if (entry.is_executable()) to_build[build.request.get()].push_back(build.device);
    }
    loaded.program = create_from_binaries(context, devices, binaries);
    // Some options act on a binary too, and the driver gets to refuse bad ones.
    for (const auto& [request, some] : to_build) {
        cl::check(cl::below.clBuildProgram(loaded.program.get(), cl::count(some), some.data(),
                                           request->options.c_str(), nullptr, nullptr),
                  "clBuildProgram");
    }
    return loaded;
}

Loaded hand_best_to_driver(cl_context context, const std::vector<Build>& builds, bool native) {
    if (native && !builds.front().served->entry.native.empty()) {
        try {
            return hand_to_driver(context, builds, true);
        } catch (const cl::Error&) {  // the portable binary is still there
        }
    }
    return hand_to_driver(context, builds, false);
}

}  // namespace

cl::Handle<cl_program> load(Lookup& lookup, cl_context context, const std::vector<Build>& builds) {
    Cache& cache = lookup.cache();
    const std::vector<LoadGuard> guards = stand_guard(cache.store, builds);
    Loaded loaded;
    try {
        loaded = hand_best_to_driver(context, builds, cache.settings.native);
    } catch (const std::exception& refusal) {
        lookup.discard_entries(refusal.what());
        return {};
    }
    for (const LoadGuard& guard : guards) guard.clear();
    if (const Build& last = builds.back(); last.served->entry.is_executable())
        require_unchanged_options(loaded.program.get(), last.device,
                                  last.request->options + lookup.inputs().driver_options);
    try {
        for (size_t i = 0; i < builds.size() && !lookup.inputs().variables_changed; ++i) {
            if (!lookup.is_provisional(builds[i].served->entry.key))
                cache.put_off.improve(builds[i].served->entry, *builds[i].target,
                                      loaded.folders[i]);
        }
    } catch (const std::exception&) {  // the entry serves as it is
    }
    return std::move(loaded.program);
}

void require_own_answers(cl_program loaded, const Build& build, const Lookup& lookup) {
    const bool argument_info = lookup.inputs().options.argument_info;
    const bool pocl = lookup.traits().family == driver::Family::pocl;
    if (!argument_info && !pocl) return;
    // What a driver loses of one kernel it loses of all, but not every kernel has arguments.
    for (const std::string& name : split(build.served->answers().kernel_names.text(), ";")) {
        const cl::Handle kernel(cl::below.clCreateKernel(loaded, name.c_str(), nullptr));
        if (!kernel) continue;
        if (pocl && !driver::pocl::mend(kernel.get(), build.device)) {
            throw Uncacheable(Reason::kernel_queries,
                              "this driver loses work-group info: use dropin.h");
        }
        if (!argument_info) return;
        const KernelAnswers* recorded = build.served->kernel(name);
        if (recorded == nullptr || recorded->arguments.empty()) continue;
        if (record_kernel(kernel.get(), build.device).arguments == recorded->arguments) return;
        throw Uncacheable(Reason::kernel_queries, "this driver loses argument info: use dropin.h");
    }
}

}  // namespace clcache::engine
