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
        std::shared_ptr<const CachedBuild> served;
    };

    explicit Lookup(std::shared_ptr<Cache> cache) : cache_(std::move(cache)) {}

    /// Runs a step that may find the build uncacheable. Whatever it throws ends the cache's part
    /// in this call, with a counted reason. Returns whether it ran to its end.
    bool attempt(const std::function<void()>& step) noexcept;

    using LinkedKeys = std::function<std::vector<Key>(cl_device_id)>;
    /// Computes the keys and finds their entries, here or on the remote. For a key that has none it
    /// takes the leases, or waits for whoever is building it.
    void find(Request request, const cl::Devices& devices, const LinkedKeys& linked = nullptr);

    size_t found() const;
    cl::Devices missing() const;
    /// For each device: with its entry if `served`, else as the driver built it.
    std::vector<Build> builds(bool served) const;
    /// To add to the options of a build from source, so that the driver's own cache cannot answer.
    const std::string& salt() const { return salt_; }
    const Inputs& inputs() const { return inputs_; }
    const driver::Traits& traits() const { return *slots_.front().target->traits; }
    Cache& cache() const { return *cache_; }

    /// Whether the entry's builder, on another machine, is about to improve it.
    bool is_provisional(const Key& key) const;

    /// The driver refused the entries, so they count as missing.
    void discard_entries(const std::string& why);
    /// Stores what `built` has for the missing keys. With `now`, the slots get their entries.
    void keep(cl_program built, const cl::Devices& devices, uint64_t build_micros, bool now);
    /// After the driver has built from source: keeps what it can, and returns the program's state.
    State keep_result(cl_program built, cl_int status, uint64_t build_micros);
    Outcome outcome(bool served) const {
        return uncached_                   ? Outcome::uncached
               : served && misses_.empty() ? Outcome::hit
                                           : Outcome::miss;
    }
    /// Lets the waiters go, and counts the outcome.
    void report(bool served, bool succeeded) noexcept;

private:
    void load_entries();
    void end_leases();
    void wait_or_lease(const Key& key);
    bool has_entry(const Key& key) const;
    /// Gives an entry to all slots with its key, and returns the first.
    const Slot& serve_all(const std::shared_ptr<const CachedBuild>& served);
    void ask_remote(const Key& key);
    bool is_wanted(const Key& key) const;
    void upload(const Key& key);
    void keep_one(Slot& slot, cl_program built, const cl::Devices& devices, uint64_t micros,
                  bool now);
    Recipe recipe_for(const Slot& slot) const;
    bool record_recipe(const Slot& slot, uint64_t build_micros) const;
    bool can_be_repeated(const Slot& slot) const;

    std::shared_ptr<Cache> cache_;
    Stopwatch stopwatch_;
    std::shared_ptr<const Request> request_;
    Inputs inputs_;
    std::vector<Slot> slots_;
    std::string salt_;
    std::map<Key, std::unique_ptr<Lease>> leases_;
    std::map<Key, remote::Remote::Response> asked_;
    std::optional<Uncacheable> uncached_;
    std::map<Key, Event> misses_;  ///< the keys that were built, with what became of each
    std::string refusal_;
};

/// The devices that a call builds for. Throws Uncacheable if the driver should judge the list.
cl::Devices chosen_devices(Cache& cache, cl_context context, cl_uint count,
                           const cl_device_id* list);

}  // namespace clcache::engine
