#include "engine/save.hpp"

#include "compile/answers.hpp"
#include "engine/other_layers.hpp"
#include "store/crash_guard.hpp"
#include "util/text.hpp"

namespace clcache::engine {
namespace {

using Need = background::Scheduler::Need;

std::string application_of(const Cache& cache) {
    return cache.application.empty() ? os::application_name() : cache.application;
}

/// Stores the recipe too, if that is wanted and it fits. `exported` gives the driver's binary.
Recipe record_recipe(const Lookup& lookup, const Lookup::Slot& slot, uint64_t build_micros,
                     const std::function<std::string()>& exported) {
    std::error_code deleted;
    Recipe recipe{lookup.request(),
                  slot.linked,
                  fs::current_path(deleted).string(),
                  {},
                  application_of(lookup.cache())};
    for (const Header& header : lookup.inputs().scan.headers)
        recipe.headers.push_back({header.paths, header.text});
    if (const std::optional<Checksum>& wanted = recipe.request.binary_checksum) {
        recipe.request.code = std::make_shared<std::string>(exported());
        if (checksum_of_binary(*recipe.request.code) != wanted) return recipe;
    }
    try {
        if (lookup.cache().settings.record)
            lookup.cache().store.save(slot.key, recipe, build_micros);
    } catch (const std::exception&) {  // the entry may fit where its sources do not
    }
    return recipe;
}

/// Only a death during the `calls` counts against the key, not an error that they report.
void guarded(const Store& store, const Key& key, const std::function<void()>& calls) {
    const CrashGuard guard(store, key, CrashGuard::Work::store);
    try {
        calls();
    } catch (...) {
        guard.clear();
        throw;
    }
    guard.clear();
}

/// `clcache warm` launches nothing, so it names the shapes: those that it was told, and those that
/// the kernels require, which this adds to the `names`.
void request_shapes(const Entry& entry, std::vector<std::string>& names,
                    const driver::Behaviour& driver) {
    for (const KernelAnswers& kernel : entry.kernels.unpack()) {
        const auto size =
            kernel.work_group_info(CL_KERNEL_COMPILE_WORK_GROUP_SIZE).as<driver::LocalSize>();
        if (size[0] != 0) names.append_range(driver.shapes_for(size));
    }
    if (!names.empty()) driver.request_shapes(names);
}

/// Returns false if the entry was left to a job.
bool save_entry(Lookup& lookup, const Lookup::Slot& slot, cl_program built,
                const cl::Devices& devices, uint64_t build_micros, Need need) {
    Cache& cache = lookup.cache();
    const driver::Traits& traits = lookup.traits();
    Entry entry{.key = slot.key, .build_micros = build_micros};
    entry.key_parts.pack(lookup.inputs().parts);
    entry.description = {.step = lookup.request().step,
                         .application = application_of(cache),
                         .options = lookup.request().options,
                         .device = slot.target->device,
                         .created = unix_micros()};
    Answers& answers = entry.description.answers;
    std::optional<std::string> binary;
    const auto export_here = [&] { binary = cl::binary_of(built, slot.device, devices); };

    guarded(cache.store, slot.key, [&] {
        if (traits.longest_listed_name != SIZE_MAX) export_here();  // it has the kernels' names
        answers = compile::record_answers(built, slot.device, traits,
                                          binary ? std::string_view(*binary) : "");
        // This comes before the export, as some drivers compile a kernel when it is created.
        entry.kernels.pack(
            entry.is_executable() && !traits.binary_keeps_kernel_info
                ? compile::record_kernels(built, slot.device, traits, entry.kernel_names())
                : std::vector<KernelAnswers>());
        if (!binary && !(traits.export_compiles && entry.is_executable())) export_here();
    });
    answers.options = compile::without_salt(answers.options, lookup.salt());
    lookup.misses[slot.key].kernels = answers.kernel_names.text();

    const Recipe recipe =
        record_recipe(lookup, slot, build_micros, [&] { return binary.value_or(""); });
    const auto is_stored = [&](const Key& input) { return cache.store.load(input).has_value(); };
    const bool repeatable = !lookup.inputs().variables_changed;
    if (!binary && repeatable && std::ranges::all_of(slot.linked, is_stored))
        binary = cache.scheduler.export_elsewhere(
            entry, recipe, lookup.leases().is_wanted(slot.key) ? Need::now : need);
    if (!binary) {
        if (cache.scheduler.warm_shapes && entry.is_executable())
            request_shapes(entry, *cache.scheduler.warm_shapes, traits.behaviour());
        guarded(cache.store, slot.key, export_here);
    }
    if (binary->empty()) return false;

    entry.binary.pack(*binary);
    entry.description.shapes = traits.behaviour().shapes_in(*binary);
    if (need == Need::now) lookup.serve(entry);
    cache.store.save(entry);
    // A program that is served from the binary is improved when it is loaded.
    if (repeatable && need != Need::now) cache.scheduler.improve(entry, *slot.target, "");
    return true;
}

}  // namespace

void save_missing(Lookup& lookup, cl_program built, const cl::Devices& devices,
                  uint64_t build_micros, Need need) {
    const Inputs& inputs = lookup.inputs();
    const bool unchanged =
        inputs.scan.looked_for_files
            ? inputs.same_as(
                  read_inputs(lookup.request(), lookup.traits(), os::first_environment()))
            : inputs.variables == driver::code_variables(lookup.traits(), os::environment());
    if (!unchanged) throw Uncacheable(Reason::changed_during_build, "a header or a variable");
    if (!driver::loaded_expected_compiler(*lookup.slots().front().target))
        throw Uncacheable(Reason::driver_identity, "the driver loaded an unexpected compiler");
    require_unchanged_options(built, devices.front(),
                              lookup.request().options + lookup.salt() + inputs.driver_options);

    for (const Lookup::Slot& slot : lookup.slots()) {
        if (slot.served || lookup.misses.contains(slot.key)) continue;
        Event& event = lookup.misses[slot.key];
        if (need != Need::now && lookup.cache().store.writable() == nullptr) continue;
        try {
            event.queued = !save_entry(lookup, slot, built, devices, build_micros, need);
            event.detail = event.queued ? "left to the worker" : "stored";
            lookup.cache().scheduler.upload(slot.key, {.lease = lookup.leases().hand_over(slot.key),
                                                       .builder = os::process_id(),
                                                       .replace = lookup.was_refused()});
        } catch (const Uncacheable&) {
            throw;
        } catch (const std::exception& problem) {
            event.detail = std::string("not stored: ") + problem.what();
            event.store_failed = true;
        }
    }
}

State save_result(Lookup& lookup, cl_program built, cl_int status, uint64_t build_micros) {
    cl::Devices devices;
    bool succeeded = built != nullptr && status == CL_SUCCESS;
    for (const Lookup::Slot& slot : lookup.slots()) {
        devices.push_back(slot.device);
        // With a callback, some drivers tell of a failure only through the build's status.
        succeeded = succeeded && cl::info(built, slot.device, CL_PROGRAM_BUILD_STATUS) ==
                                     cl::Answer::of(cl_build_status{CL_BUILD_SUCCESS});
    }
    if (succeeded)
        lookup.attempt([&] { save_missing(lookup, built, devices, build_micros, Need::later); });
    const Lookup::Ending ending = succeeded ? Lookup::Ending::built : Lookup::Ending::failed;
    return {
        .builds = lookup.builds(ending), .failed = !succeeded, .outcome = lookup.outcome(ending)};
}

void save_fetched(const Lookup& lookup, const Lookup::Slot& slot) noexcept {
    try {
        lookup.cache().store.save(slot.served->entry);
        record_recipe(lookup, slot, slot.served->entry.build_micros,
                      [&] { return slot.served->entry.binary.unpack(); });
    } catch (const std::exception&) {  // it serves this build all the same
    }
}

}  // namespace clcache::engine
