#pragma once

#include "engine/program.hpp"
#include "key/key.hpp"
#include "store/lease.hpp"

namespace clcache::engine {

/// One build, compile or link call's dealings with the cache.
class Lookup {
public:
    struct Slot {
        cl_device_id device = nullptr;
        const driver::Target* target = nullptr;
        std::vector<Key> linked;
        Key key{};
        std::shared_ptr<const Served> served;
    };

    explicit Lookup(std::shared_ptr<Cache> cache) : cache_(std::move(cache)) {}

    /// Runs a step that may find the build uncacheable. Whatever it throws ends the cache's part
    /// in this call, with a counted reason. Returns whether it ran to its end.
    bool attempt(const std::function<void()>& step) noexcept;

    using LinkedKeys = std::function<std::vector<Key>(cl_device_id)>;
    /// Computes the keys and finds their entries. For a key that has none it takes the lease, or
    /// waits for whoever is building it.
    void find(Request request, const cl::Devices& devices, const LinkedKeys& linked = nullptr);

    size_t found() const;
    cl::Devices devices() const;
    cl::Devices missing() const;
    /// With a callback, some drivers tell of a failure only through the build's status.
    bool succeeded(cl_program built, cl_int status) const;
    /// For each device: with its entry if `served`, else as the driver built it.
    std::vector<Build> builds(bool served) const;
    /// To add to the options of a build from source, so that the driver's own cache cannot answer.
    const std::string& salt() const { return salt_; }
    const Inputs& inputs() const { return inputs_; }
    const driver::Traits& traits() const { return *slots_.front().target->traits; }
    Cache& cache() const { return *cache_; }

    /// The driver refused the entries, so they count as missing.
    void discard_entries(const std::string& why);
    /// Stores what `built` has for the missing keys. With `now`, the slots get their entries.
    void keep(cl_program built, const cl::Devices& devices, uint64_t build_micros, bool now);
    Outcome outcome(bool served) const {
        return uncached_                   ? Outcome::uncached
               : served && misses_.empty() ? Outcome::hit
                                           : Outcome::miss;
    }
    /// Lets the waiters go, and counts the outcome.
    void conclude(bool served, bool succeeded) noexcept;

private:
    void load_entries();
    void wait_or_lease(const Key& key);
    void keep_one(Slot& slot, cl_program built, const cl::Devices& devices, uint64_t micros,
                  bool now);
    bool record_recipe(const Slot& slot, uint64_t build_micros) const;

    std::shared_ptr<Cache> cache_;
    Stopwatch stopwatch_;
    std::shared_ptr<const Request> request_;
    Inputs inputs_;
    std::vector<Slot> slots_;
    std::string salt_;
    std::map<Key, std::unique_ptr<Lease>> leases_;
    std::optional<Uncacheable> uncached_;
    std::map<Key, Event> misses_;  ///< the keys that were built, with what became of each
    std::string refusal_;
};

/// The devices that a call names, or `all`. Throws Uncacheable if the driver should judge the list.
cl::Devices chosen_devices(cl_uint count, const cl_device_id* list, const cl::Devices& all);

}  // namespace clcache::engine
