#include "engine/lookup.hpp"

#include <algorithm>

#include "engine/other_layers.hpp"
#include "engine/save.hpp"
#include "store/crash_guard.hpp"
#include "store/unstored.hpp"
#include "util/text.hpp"

namespace clcache::engine {
namespace {

void require_a_folder(const Store& store) {
    if (!store.folders().empty() && &store.folders().back() != store.own()) return;  // prebuilt
    if (!store.own()) {
        throw Uncacheable(Reason::untrusted_folder,
                          "no cache folder can be reached: set CLCACHE_DIR");
    }
    if (!store.own()->trust_problem().empty())
        throw Uncacheable(Reason::untrusted_folder, store.own()->trust_problem());
}

/// That is so where a hit cannot show what another layer does to the options.
bool has_layers_in_key(const driver::Traits& traits) {
    return traits.binary_keeps_options && !other_layers().empty();
}

}  // namespace

cl::Devices chosen_devices(Cache& cache, const cl::Answer& available, cl_uint count,
                           const cl_device_id* list) {
    const auto unusual = [] { return Uncacheable(Reason::unusual_call, "its device list"); };
    cl::Devices all = available.list<cl_device_id>();
    if (all.empty() || (count == 0) != (list == nullptr) ||
        std::ranges::contains(std::span(list, count), nullptr))
        throw unusual();
    cl::Devices named = count == 0 ? all : cl::Devices(list, list + count);
    if (std::set(named.begin(), named.end()).size() != named.size()) throw unusual();
    if (cache.target(all.front()).traits->builds_for_root_devices) {
        for (cl::Devices* devices : {&all, &named})
            std::transform(devices->begin(), devices->end(), devices->begin(), cl::root_of);
    }
    cl::Devices devices;
    for (cl_device_id device : named) {
        if (!std::ranges::contains(all, device)) throw unusual();
        if (!std::ranges::contains(devices, device)) devices.push_back(device);
    }
    return devices;
}

bool Lookup::attempt(const std::function<void()>& step) noexcept {
    if (uncached_) return false;
    try {
        // A lookup may wait for other threads and processes.
        if (os::holds_loader_lock())
            throw Uncacheable(Reason::unusual_call,
                              "it was made while a DLL was loaded or unloaded");
        step();
        return true;
    } catch (const Uncacheable& problem) {
        uncached_ = problem;
    } catch (const std::exception& problem) {
        uncached_.emplace(Reason::internal_error, problem.what());
    }
    leases_.release_all();
    return false;
}

void Lookup::compute_keys(Request request) {
    inputs_ = read_inputs(request, traits(), os::first_environment(),
                          std::bind_front(&ScanMemory::scan, &scans_));
    require_faithful_binary(request, inputs_.options, *slots_.front().target);
    request.inputs_digest = inputs_.digest();
    program_id_ = program_id(request, inputs_);
    if (request.step != Step::link) cache_->build_ahead.reached(program_id_);
    request.load_options = request.options;
    request.load_options += traits().behaviour().load_options(kind_of(request, inputs_.options));
    request_ = std::make_shared<const Request>(std::move(request));
    for (Slot& slot : slots_) {
        std::vector<Key> others = slot.linked;
        if (has_layers_in_key(traits())) others.push_back(sha256(other_layers()));
        slot.key = make_key(inputs_, slot.target->device, others);
        slot.device_id = device_id(inputs_, slot.target->device);
    }
}

void Lookup::find(Request request, const cl::Devices& devices, const LinkedKeys& linked) {
    options_ = request.options.substr(0, 1000);
    if (!cache_->settings.remote.is_set()) require_a_folder(cache_->store);  // else it may yet hit
    slots_.clear();
    for (cl_device_id device : devices) {
        slots_.push_back({.device = device, .target = &cache_->target(device)});
        if (slots_.back().target->traits != &traits())
            throw Uncacheable(Reason::unusual_call, "unlike drivers");
        if (linked) slots_.back().linked = linked(device);
    }
    compute_keys(std::move(request));
    std::optional<Key> marked;
    std::map<Key, const Slot*> wanted;  // in order, so that two builders never wait for each other
    for (const Slot& slot : slots_) {
        if (cache_->store.is_marked(slot.key, Item::set_aside)) marked = slot.key;
        if (marked || (!slot.served && !load_entry(slot.key))) wanted.emplace(slot.key, &slot);
    }
    if (wanted.empty()) return;
    if (!confirm_keys()) return find(*request_, devices, linked);
    if (marked) throw set_aside(*marked);

    const bool writable = cache_->store.writable() != nullptr;
    for (const auto& [key, slot] : wanted) {
        // The local lease comes first, so that a machine asks the remote once.
        if (writable && cache_->takes_leases)
            leases_.take_or_wait(key, [this, key = key] { return load_entry(key); });
        // The builder that we waited for may have crashed the driver.
        if (cache_->store.is_marked(key, Item::set_aside)) throw set_aside(key);
        if (!slot->served) fetch(*slot);
        if (!slot->served && leases_.holds(key)) build_ahead(*slot);
    }
    if (missing().empty()) return;
    require_a_folder(cache_->store);
    if (writable) salt_ = make_salt(traits(), inputs_);
}

void Lookup::serve(Entry entry) {
    const auto served = std::make_shared<const CachedBuild>(std::move(entry));
    for (Slot& slot : slots_) {
        if (slot.key == served->entry.key) slot.served = served;
    }
}

bool Lookup::load_entry(const Key& key) {
    std::optional<Entry> entry = cache_->store.load(key);
    if (!entry) return false;
    serve(std::move(*entry));
    return true;
}

void Lookup::fetch(const Slot& slot) {
    remote::Fetched* fetched = leases_.fetch_or_take(slot.key, slot.device_id);
    if (fetched == nullptr) return;
    serve(std::move(fetched->entry));
    save_fetched(*this, slot);
    leases_.release(slot.key);
}

void Lookup::build_ahead(const Slot& missed) {
    // Another process would not have the same variables, or pass through the same layers.
    if (cache_->is_applications && request_->step != Step::link && !inputs_.variables_changed &&
        !has_layers_in_key(traits()))
        cache_->build_ahead.missed(program_id_, missed.device_id, missed.target->device);
}

cl::Devices Lookup::missing() const {
    cl::Devices devices;
    for (const Slot& slot : slots_) {
        if (!slot.served) devices.push_back(slot.device);
    }
    return devices;
}

Outcome Lookup::outcome(Ending ending) const {
    if (uncached_) return Outcome::uncached;
    return ending == Ending::served && misses.empty() ? Outcome::hit : Outcome::miss;
}

std::vector<Build> Lookup::builds(Ending ending) const {
    std::vector<Build> builds;
    for (const Slot& slot : slots_) {
        Build& build = builds.emplace_back(
            Build{.device = slot.device, .target = slot.target, .request = request_});
        if (!uncached_ && ending != Ending::failed) build.key = slot.key;
        if (ending == Ending::served) build.served = slot.served;
        if (ending != Ending::served) build.salt = salt_;
    }
    return builds;
}

void Lookup::discard_entries(const std::string& why) {
    refusal_ = "the driver refused the entry (" + why + "); ";
    for (Slot& slot : slots_) {
        slot.served.reset();
        if (const Folder* folder = cache_->store.writable())
            os::remove(folder->path(slot.key, Item::entry));
    }
    if (cache_->store.writable() != nullptr) salt_ = make_salt(traits(), inputs_);
}

void Lookup::report(Ending ending) noexcept {
    leases_.release_all();
    const uint64_t took = stopwatch_.micros();
    if (uncached_) {
        const Event event{.outcome = Outcome::uncached,
                          .reason = uncached_->reason,
                          .took_micros = took,
                          .detail = uncached_->what()};
        unstored::put(cache_->store, event.outcome, event.reason, event.detail, options_);
        return cache_->report(event);
    }
    if (ending == Ending::failed)
        unstored::put(cache_->store, Outcome::failed, Reason::none, "", options_);
    std::set<Key> counted;
    for (const Slot& slot : slots_) {
        if (!counted.insert(slot.key).second) continue;
        Event event;
        if (const auto miss = misses.find(slot.key); miss != misses.end()) {
            event = miss->second;
        } else if (ending == Ending::served) {
            const Entry& entry = slot.served->entry;
            const uint64_t built_in = entry.build_micros;
            event = {
                .outcome = Outcome::hit,
                .saved_micros = built_in - std::min(built_in, took),
                .kernels = slot.served->answers().kernel_names.text(),
                .lacked_native_code = traits().improvement == driver::Improvement::native_code &&
                                      entry.is_executable() &&
                                      (entry.native.empty() || !cache_->settings.native),
                .driver_has_cache = driver::own_cache_is_on(traits())};
        }
        if (const remote::Remote::Response* response = leases_.response(slot.key)) {
            event.fetched = event.outcome == Outcome::hit && response->fetched;
            event.remote_problem = response->problem;
            event.remote_resting = response->resting;
        }
        event.key = slot.key;
        event.took_micros = took;
        event.detail = refusal_ + event.detail;
        if (ending == Ending::failed) event.outcome = Outcome::failed;
        cache_->report(event);
        if (ending != Ending::failed && cache_->is_applications) {
            cache_->sequence.add({slot.key, program_id_, slot.device_id,
                                  slot.served ? slot.served->entry.build_micros : took},
                                 Micros(took));
        }
    }
}

}  // namespace clcache::engine
