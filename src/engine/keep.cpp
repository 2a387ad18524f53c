// The half of Lookup that turns a finished build into entries.
#include "compile/answers.hpp"
#include "engine/lookup.hpp"
#include "engine/other_layers.hpp"
#include "store/crash_guard.hpp"

namespace clcache::engine {
namespace {

std::string application_of(const Cache& cache) {
    return cache.application.empty() ? os::application_name() : cache.application;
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

}  // namespace

void Lookup::keep(cl_program built, const cl::Devices& devices, uint64_t build_micros, bool now) {
    // No header may have changed while the compiler ran, and no variable.
    const bool unchanged =
        inputs_.scan.looked_for_files
            ? inputs_.same_as(read_inputs(*request_, traits(), Cache::first_environment()))
            : inputs_.variables == driver::code_variables(traits(), os::environment());
    if (!unchanged) throw Uncacheable(Reason::changed_during_build, "a header or a variable");
    if (!driver::loaded_expected_compiler(*slots_.front().target))
        throw Uncacheable(Reason::driver_identity,
                          "the driver loaded another compiler than expected");
    require_unchanged_options(built, devices.front(),
                              request_->options + salt_ + inputs_.driver_options);

    for (Slot& slot : slots_) {
        if (slot.served || misses_.contains(slot.key)) continue;
        Event& event = misses_[slot.key];
        try {
            if (now || cache_->store.writable() != nullptr)
                keep_one(slot, built, devices, build_micros, now);
        } catch (const Uncacheable&) {
            throw;
        } catch (const std::exception& problem) {
            event.detail = std::string("not stored: ") + problem.what();
            event.trouble = true;
        }
    }
}

State Lookup::keep_result(cl_program built, cl_int status, uint64_t build_micros) {
    cl::Devices devices;
    bool succeeded = built != nullptr && status == CL_SUCCESS;
    for (const Slot& slot : slots_) {
        devices.push_back(slot.device);
        // With a callback, some drivers tell of a failure only through the build's status.
        succeeded = succeeded && cl::info(built, slot.device, CL_PROGRAM_BUILD_STATUS) ==
                                     cl::Answer::of(cl_build_status{CL_BUILD_SUCCESS});
    }
    State state{.builds = builds(false), .failed = !succeeded};
    if (!succeeded || !attempt([&] { keep(built, devices, build_micros, false); })) {
        for (Build& build : state.builds) build.key.reset();
    }
    state.outcome = outcome(false);
    return state;
}

Recipe Lookup::recipe_for(const Slot& slot) const {
    std::error_code deleted;
    Recipe recipe{*request_, slot.linked, fs::current_path(deleted), {}, application_of(*cache_)};
    for (const Header& header : inputs_.scan.headers)
        recipe.headers.push_back({header.paths, header.text});
    return recipe;
}

/// Whether another process could build the same.
bool Lookup::can_be_repeated(const Slot& slot) const {
    return !inputs_.variables_changed &&
           std::all_of(slot.linked.begin(), slot.linked.end(),
                       [&](const Key& input) { return cache_->store.load(input).has_value(); });
}

bool Lookup::record_recipe(const Slot& slot, uint64_t build_micros) const {
    try {
        if (cache_->settings.record) cache_->store.save(slot.key, recipe_for(slot), build_micros);
        return cache_->settings.record;
    } catch (const std::exception&) {  // the entry may fit where the sources do not
        return false;
    }
}

/// Whether anyone, here or elsewhere, is waiting for the entry.
bool Lookup::is_wanted(const Key& key) const {
    const auto here = leases_.find(key);
    const auto asked = asked_.find(key);
    return (here != leases_.end() && here->second->is_wanted()) ||
           (asked != asked_.end() && asked->second.lease && asked->second.lease->is_wanted());
}

void Lookup::upload(const Key& key) {
    const std::unique_ptr<remote::Lease>& lease = asked_[key].lease;
    cache_->scheduler.upload(key, {.lease = lease ? lease->hand_over() : "",
                                   .builder = os::process_id(),
                                   .replace = !refusal_.empty()});
}

void Lookup::keep_one(Slot& slot, cl_program built, const cl::Devices& devices, uint64_t micros,
                      bool now) {
    const driver::Behaviour& behaviour = traits().behaviour();
    Entry entry{.key = slot.key, .build_micros = micros};
    entry.key_parts.pack(inputs_.parts);
    entry.description = {.step = request_->step,
                         .application = application_of(*cache_),
                         .options = request_->options,
                         .device = slot.target->device,
                         .created = unix_micros()};
    Answers& answers = entry.description.answers;
    std::string binary;
    const auto export_here = [&] { binary = cl::binary_of(built, slot.device, devices); };

    guarded(cache_->store, slot.key, [&] {
        if (traits().longest_listed_name != SIZE_MAX) export_here();  // it has the kernels' names
        answers = record_answers(built, slot.device, traits(), binary);
        // This comes before the export, as some drivers compile a kernel when it is created.
        entry.kernels.pack(entry.is_executable() && !traits().binary_keeps_kernel_info
                               ? record_kernels(built, slot.device, traits(), entry.kernel_names())
                               : std::vector<KernelAnswers>());
        if (binary.empty() && !(traits().export_compiles && entry.is_executable())) export_here();
    });
    answers.options = without_salt(answers.options, salt_);
    Event& event = misses_[slot.key];
    event.kernels = answers.kernel_names.text();
    const bool recorded = record_recipe(slot, micros);

    if (binary.empty() && can_be_repeated(slot)) {
        if (recorded && !now && !is_wanted(slot.key) &&
            cache_->scheduler.export_later(entry, *slot.target)) {
            event.detail = "left to the worker";
            upload(slot.key);
            return;
        }
        binary = cache_->scheduler.export_in_child(entry, *slot.target, recipe_for(slot));
    }
    if (binary.empty()) guarded(cache_->store, slot.key, export_here);

    entry.binary.pack(binary);
    entry.description.shapes = behaviour.shapes_in(binary);
    if (now) serve_all(std::make_shared<const CachedBuild>(entry));
    cache_->store.save(entry);
    event.detail = "stored";
    // A program that is served from the binary is watched for shapes when it is loaded.
    if (!inputs_.variables_changed && !now) cache_->scheduler.improve(entry, *slot.target, "");
    upload(slot.key);
}

}  // namespace clcache::engine
