#include "engine/cache.hpp"

#include <fmt/format.h>

#include <cstdio>

#include "os/threads.hpp"
#include "os/users.hpp"
#include "util/text.hpp"

namespace clcache {
namespace {

[[maybe_unused]] const os::Environment* const environment_at_load = &Cache::first_environment();

/// Under os::lock_tables.
std::vector<std::weak_ptr<Cache>>& open_caches() {
    static auto* const caches = new std::vector<std::weak_ptr<Cache>>;
    return *caches;
}

/// Some drivers compile at launches, so only now is it known what an entry should hold.
[[gnu::destructor]] void at_exit() {
    std::vector<std::weak_ptr<Cache>> caches;
    if (const auto lock = os::lock_tables()) caches.swap(open_caches());
    for (const std::weak_ptr<Cache>& open : caches) {
        if (const std::shared_ptr<Cache> cache = open.lock()) cache->scheduler.finish();
    }
}

std::shared_ptr<Cache> open_process_cache() {
    try {
        return os::is_privileged() ? nullptr : Cache::open(Settings::load());
    } catch (const std::exception& error) {
        warn(std::string("not caching: ") + error.what());
        return nullptr;
    }
}

}  // namespace

const std::shared_ptr<Cache>& Cache::of_process() {
    // Applications call OpenCL from their own static destructors, so ours must never run.
    static const auto* const cache = new std::shared_ptr(open_process_cache());
    return *cache;
}

std::shared_ptr<Cache> Cache::open(Settings chosen) {
    if (chosen.disable || os::is_privileged()) return nullptr;
    std::shared_ptr<Cache> cache(new Cache(std::move(chosen)), [](Cache* closing) {
        closing->scheduler.finish();
        delete closing;
    });
    const auto lock = os::lock_tables();
    std::erase_if(open_caches(), [](const std::weak_ptr<Cache>& old) { return old.expired(); });
    open_caches().push_back(cache);
    return cache;
}

const os::Environment& Cache::first_environment() {
    static const auto* const environment = new os::Environment(os::environment());
    return *environment;
}

Cache::Cache(Settings chosen, bool published)
    : settings(std::move(chosen)),
      store(settings, published),
      remote(settings, store),
      scheduler(settings, store, remote) {}

const driver::Target& Cache::target(cl_device_id device) {
    // A sub-device runs its parent's code, and its handle may be reused once it is released.
    device = cl::root_of(device);
    {
        const auto lock = os::lock_tables();
        if (const auto known = targets_.find(device); known != targets_.end()) return known->second;
    }
    try {
        driver::Target target =
            driver::identify(device, [&](const auto& subject, const auto& compute) {
                return store.remember(subject, compute);
            });
        const auto lock = os::lock_tables();
        return targets_.try_emplace(device, std::move(target)).first->second;
    } catch (const std::exception& error) {
        throw Uncacheable(Reason::driver_identity, error.what());
    }
}

Tally Cache::tally() const {
    const auto lock = os::lock_tables();
    return tally_;
}

void Cache::report(const Event& event) noexcept {
    if (counts) run_channel::send(run_channel::Message::build, event);
    try {
        if (const auto lock = os::lock_tables())
            tally_.add(event.outcome, event.reason, 1, event.saved_micros);
        if (observer) observer(event);
        if (!settings.log.empty()) log(event.to_line());
        if (counts) store.count(event.outcome, event.reason, event.key, event.saved_micros);
    } catch (const std::exception&) {  // a lost count harms no build
    }
}

void Cache::log(std::string_view line) const noexcept {
    try {
        const std::string text = fmt::format("clcache[{}]: {}\n", os::process_id(), line);
        if (settings.log == "stderr") {
            std::fputs(text.c_str(), stderr);
        } else if (!settings.log.empty() && !os::would_intrude(settings.log)) {
            os::File::append_to(settings.log, 0600).write(text);
        }
    } catch (const std::exception&) {  // there is nowhere left to say so
    }
}

}  // namespace clcache
