#pragma once

#include <map>
#include <memory>

#include "engine/event.hpp"
#include "engine/put_off.hpp"
#include "store/store.hpp"

namespace clcache {

/// A store with its settings, as one process sees it.
class Cache {
public:
    /// The one that the user's settings describe. Null if caching is off.
    static const std::shared_ptr<Cache>& of_process();

    explicit Cache(Settings chosen, bool published = false);

    /// The environment when clcache was loaded.
    static const os::Environment& first_environment();

    /// Throws Uncacheable.
    const driver::Target& target(cl_device_id device);

    void report(const Event& event) const noexcept;
    void log(std::string_view line) const noexcept;

    const Settings settings;
    const Store store;
    PutOff put_off;
    std::function<void(const Event&)> observer;
    bool counts = true;       ///< whether its builds go into the statistics
    std::string application;  ///< to name in entries, in place of this process

private:
    std::map<cl_device_id, driver::Target> targets_;
};

}  // namespace clcache
