#include "engine/cache.hpp"

#include <fmt/format.h>

#include <atomic>
#include <cstdio>

#include "util/text.hpp"

namespace clcache {
namespace {

[[maybe_unused]] const os::Environment* const environment_at_load = &Cache::first_environment();
std::atomic<Cache*> process_cache;

/// PoCL compiles at launches, so only now is it known what an entry should hold.
[[gnu::destructor]] void at_exit() {
    if (Cache* cache = process_cache) cache->put_off.finish();
}

std::shared_ptr<Cache> open_process_cache() {
    if (os::is_privileged()) return nullptr;
    try {
        Settings settings = Settings::load();
        if (settings.disable) return nullptr;
        auto cache = std::make_shared<Cache>(std::move(settings));
        process_cache = cache.get();
        return cache;
    } catch (const std::exception& error) {
        std::fprintf(stderr, "clcache: not caching: %s\n", printable(error.what()).c_str());
        return nullptr;
    }
}

}  // namespace

const std::shared_ptr<Cache>& Cache::of_process() {
    // Applications call OpenCL from their own static destructors, so ours must never run.
    static const auto* const cache = new std::shared_ptr(open_process_cache());
    return *cache;
}

const os::Environment& Cache::first_environment() {
    static const auto* const environment = new os::Environment(os::environment());
    return *environment;
}

Cache::Cache(Settings chosen, bool published)
    : settings(std::move(chosen)), store(settings, published), put_off(settings, store) {}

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

void Cache::report(const Event& event) const noexcept {
    if (counts) run_channel::send(run_channel::Message::event, event);
    try {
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
        } else if (!settings.log.empty()) {
            os::File::append_to(settings.log, 0600).write(text);
        }
    } catch (const std::exception&) {  // there is nowhere left to say so
    }
}

}  // namespace clcache
