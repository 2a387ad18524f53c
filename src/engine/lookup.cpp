#include "engine/lookup.hpp"

#include <thread>

#include "engine/other_layers.hpp"
#include "store/crash_guard.hpp"
#include "util/text.hpp"

namespace clcache::engine {
namespace {

void require_a_folder(const Store& store) {
    if (!store.prebuilt().empty()) return;
    if (!store.own()) {
        throw Uncacheable(Reason::untrusted_folder,
                          "no cache folder can be reached: set CLCACHE_DIR");
    }
    if (!store.own()->trust_problem().empty())
        throw Uncacheable(Reason::untrusted_folder, store.own()->trust_problem());
}

}  // namespace

cl::Devices chosen_devices(Cache& cache, cl_context context, cl_uint count,
                           const cl_device_id* list) {
    const auto unusual = [] { return Uncacheable(Reason::unusual_call, "its device list"); };
    cl::Devices all = cl::info(context, CL_CONTEXT_DEVICES).list<cl_device_id>();
    if (all.empty() || (count == 0) != (list == nullptr) || has(std::span(list, count), nullptr))
        throw unusual();
    cl::Devices named = count == 0 ? all : cl::Devices(list, list + count);
    if (std::set(named.begin(), named.end()).size() != named.size()) throw unusual();
    if (cache.target(all.front()).traits->builds_for_root_devices) {
        for (cl::Devices* devices : {&all, &named})
            std::transform(devices->begin(), devices->end(), devices->begin(), cl::root_of);
    }
    cl::Devices devices;
    for (cl_device_id device : named) {
        if (!has(all, device)) throw unusual();
        if (!has(devices, device)) devices.push_back(device);
    }
    return devices;
}

bool Lookup::attempt(const std::function<void()>& step) noexcept {
    if (uncached_) return false;
    try {
        step();
        return true;
    } catch (const Uncacheable& problem) {
        uncached_ = problem;
    } catch (const std::exception& problem) {
        uncached_.emplace(Reason::internal_error, problem.what());
    }
    end_leases();
    return false;
}

void Lookup::find(Request request, const cl::Devices& devices, const LinkedKeys& linked) {
    if (!cache_->settings.remote.is_set()) require_a_folder(cache_->store);  // else it may yet hit
    for (cl_device_id device : devices) {
        slots_.push_back({.device = device, .target = &cache_->target(device)});
        if (slots_.back().target->traits != &traits())
            throw Uncacheable(Reason::unusual_call, "unlike drivers");
        if (linked) slots_.back().linked = linked(device);
    }
    inputs_ = read_inputs(request, traits(), Cache::first_environment());
    require_faithful_binary(request, inputs_.options, *slots_.front().target);
    request.inputs_digest = inputs_.digest();
    request.load_options = request.options;
    request.load_options += traits().behaviour().load_options(kind_of(request, inputs_.options));
    request_ = std::make_shared<const Request>(std::move(request));
    for (Slot& slot : slots_) {
        // Where a hit cannot show what another layer does to the options, the layers are in the
        // key.
        std::vector<Key> others = slot.linked;
        if (traits().binary_keeps_options && !other_layers().empty())
            others.push_back(sha256(other_layers()));
        slot.key = make_key(inputs_, slot.target->device, others);
        if (cache_->store.is_marked(slot.key, Item::set_aside)) throw set_aside(slot.key);
    }
    load_entries();
    if (found() == slots_.size()) return;

    std::set<Key> wanted;  // in order, so that two builders never wait for each other
    for (const Slot& slot : slots_) {
        if (!slot.served) wanted.insert(slot.key);
    }
    const bool writable = cache_->store.writable() != nullptr;
    for (const Key& key : wanted) {
        if (writable) wait_or_lease(key);  // first, so that a machine asks the remote once
        if (!has_entry(key)) ask_remote(key);
    }
    for (const Key& key : wanted) {  // the builder that we waited for may have found that out
        if (cache_->store.is_marked(key, Item::set_aside)) throw set_aside(key);
    }
    if (found() < slots_.size()) require_a_folder(cache_->store);
    if (writable) salt_ = make_salt(traits(), inputs_);
}

bool Lookup::has_entry(const Key& key) const {
    return std::any_of(slots_.begin(), slots_.end(),
                       [&](const Slot& slot) { return slot.key == key && slot.served; });
}

const Lookup::Slot& Lookup::serve_all(const std::shared_ptr<const CachedBuild>& served) {
    const auto has_its_key = [&](const Slot& slot) { return slot.key == served->entry.key; };
    for (Slot& slot : slots_) {
        if (has_its_key(slot)) slot.served = served;
    }
    return *std::find_if(slots_.begin(), slots_.end(), has_its_key);
}

void Lookup::ask_remote(const Key& key) {
    remote::Remote* remote = cache_->remote.get();
    if (remote == nullptr) return;
    // This machine has built it and holds the lease: waiting would cost more than building again.
    if (const Folder* folder = cache_->store.writable();
        folder != nullptr && os::status(folder->jobs() / hex(key)))
        return;
    auto& answer = asked_[key] = remote->ask(key, cache_->scheduler.uploads_soon());
    if (!answer.fetched) return;
    const auto served = std::make_shared<const CachedBuild>(std::move(answer.fetched->entry));
    const Slot& slot = serve_all(served);
    try {
        cache_->store.save(served->entry);
        record_recipe(slot, served->entry.build_micros);
    } catch (const std::exception&) {  // it serves this build all the same
    }
    leases_.erase(key);
}

bool Lookup::is_provisional(const Key& key) const {
    const auto asked = asked_.find(key);
    return asked != asked_.end() && asked->second.fetched && asked->second.fetched->provisional;
}

void Lookup::end_leases() {
    for (auto& item : asked_) item.second.lease.reset();
    leases_.clear();
}

void Lookup::load_entries() {
    std::map<Key, std::shared_ptr<const CachedBuild>> loaded;
    for (Slot& slot : slots_) {
        const auto [known, fresh] = loaded.try_emplace(slot.key, slot.served);
        if (fresh && !slot.served) {
            if (auto entry = cache_->store.load(slot.key))
                known->second = std::make_shared<CachedBuild>(std::move(*entry));
        }
        slot.served = known->second;
    }
}

void Lookup::wait_or_lease(const Key& key) {
    const Folder& folder = *cache_->store.writable();
    const auto arrived = [&] {
        if (folder.is_on_network()) os::refresh(folder.path(key, Item::entry).parent_path());
        load_entries();
        return has_entry(key);
    };
    try {
        // A builder may end without an entry because it did not yet know of us. If the next one
        // does too, the build is failing, and all may as well get their errors at once.
        for (int round = 0; round < 2; ++round) {
            std::unique_ptr<Lease> lease = Lease::take_or_wait(folder, hex(key));
            if (arrived()) return;
            if (lease) {
                leases_[key] = std::move(lease);
                return;
            }
            // Another host's file can become visible after its lease has gone.
            for (const Stopwatch waited; folder.is_on_network() && waited.elapsed() < 2s;) {
                std::this_thread::sleep_for(100ms);
                if (arrived()) return;
            }
        }
    } catch (const std::exception&) {  // without a lease we may merely build it twice
    }
}

size_t Lookup::found() const {
    return slots_.size() - missing().size();
}

cl::Devices Lookup::missing() const {
    cl::Devices devices;
    for (const Slot& slot : slots_) {
        if (!slot.served) devices.push_back(slot.device);
    }
    return devices;
}

std::vector<Build> Lookup::builds(bool served) const {
    std::vector<Build> builds;
    for (const Slot& slot : slots_) {
        Build& build = builds.emplace_back(
            Build{.device = slot.device, .target = slot.target, .request = request_});
        if (!uncached_) build.key = slot.key;
        if (served) build.served = slot.served;
        if (!served) build.salt = salt_;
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

void Lookup::report(bool served, bool succeeded) noexcept {
    end_leases();
    const uint64_t took = stopwatch_.micros();
    if (uncached_) {
        cache_->report({.outcome = Outcome::uncached,
                        .reason = uncached_->reason,
                        .took_micros = took,
                        .detail = uncached_->what()});
        return;
    }
    std::set<Key> counted;
    for (const Slot& slot : slots_) {
        if (!counted.insert(slot.key).second) continue;
        Event event;
        if (const auto miss = misses_.find(slot.key); miss != misses_.end()) {
            event = miss->second;
        } else if (served) {
            const uint64_t built_in = slot.served->entry.build_micros;
            event = {.outcome = Outcome::hit,
                     .saved_micros = built_in - std::min(built_in, took),
                     .kernels = slot.served->answers().kernel_names.text()};
        }
        if (const auto asked = asked_.find(slot.key); asked != asked_.end()) {
            event.fetched = event.outcome == Outcome::hit && asked->second.fetched;
            event.remote_problem = asked->second.problem;
            event.remote_resting = asked->second.resting;
        }
        event.key = slot.key;
        event.took_micros = took;
        event.detail = refusal_ + (succeeded ? event.detail : "the build failed");
        cache_->report(event);
    }
}

}  // namespace clcache::engine
