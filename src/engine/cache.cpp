#include "engine/cache.hpp"

#include "os/threads.hpp"
#include "os/users.hpp"
#include "util/text.hpp"

namespace clcache {
namespace {

struct OpenCaches {
    os::Mutex mutex;
    std::vector<std::weak_ptr<Cache>> list;
};
constexpr auto open_caches = immortal<OpenCaches>;

void finish_open_caches() {
    const auto caches = (open_caches().mutex.hold(), std::move(open_caches().list));
    for (const std::weak_ptr<Cache>& open : caches) {
        if (const std::shared_ptr<Cache> cache = open.lock()) cache->finish();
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
        if (os::holds_loader_lock()) return;  // its threads could not end, so it stays as it is
        closing->finish();
        delete closing;
    });
    const auto lock = open_caches().mutex.hold();
    std::erase_if(open_caches().list,
                  [](const std::weak_ptr<Cache>& old) { return old.expired(); });
    open_caches().list.push_back(cache);
    os::after_exit_handlers(finish_open_caches);
    return cache;
}

const driver::Target& Cache::target(cl_device_id device) {
    // A sub-device runs its parent's code, and its handle may be reused once it is released.
    device = cl::root_of(device);
    if (const auto lock = mutex_.hold(); targets_.contains(device)) return targets_.at(device);
    try {
        driver::Target target = store.identify(device);
        const auto lock = mutex_.hold();
        return targets_.try_emplace(device, std::move(target)).first->second;
    } catch (const std::exception& error) {
        throw Uncacheable(Reason::driver_identity, error.what());
    }
}

void Cache::finish() noexcept {
    build_ahead.stop();
    sequence.finish();
    if (remote::Remote* open = remote.if_open()) open->finish();
    scheduler.finish();
    write_behind.wait();
}

Tally Cache::tally() const {
    const auto lock = mutex_.hold();
    return tally_;
}

void Cache::report(const Event& event) noexcept {
    if (is_applications) run_channel::send(run_channel::Message::build, event);
    try {
        if (const auto lock = mutex_.hold())
            tally_.add(event.outcome, event.reason, 1, event.saved_micros);
        if (observer) observer(event);
        if (!settings.log.empty()) store.log(event.to_line());
        if (!is_applications) return;
        write_behind.add([this, event] {
            store.count(event.outcome, event.reason, event.key, event.saved_micros);
        });
    } catch (const std::exception&) {  // a lost count harms no build
    }
}

}  // namespace clcache
