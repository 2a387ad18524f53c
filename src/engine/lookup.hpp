#pragma once

#include "engine/leases.hpp"
#include "engine/program.hpp"
#include "engine/scan_memory.hpp"
#include "key/key.hpp"

namespace clcache::engine {

/// Finds the entries for one build, compile or link call, and reports how the call ended.
class Lookup {
public:
    /// One device's part in the call.
    struct Slot {
        cl_device_id device = nullptr;
        const driver::Target* target = nullptr;
        std::vector<Key> linked;
        Key key{};
        Checksum device_id{};  ///< for the application's sequence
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
    /// If `find` found all entries, their keys may rest on a record of a scan that is still being
    /// checked. This waits, and returns whether they hold. If not, call `find` again.
    bool confirm_keys() { return scans_.confirm(inputs_.scan); }
    /// Gives an entry to all slots with its key.
    void serve(Entry entry);
    /// The driver refused the entries, so they count as missing.
    void discard_entries(const std::string& why);

    enum class Ending { served, built, failed };
    /// For each device: with its entry if that `served`, and otherwise as the driver built it.
    std::vector<Build> builds(Ending ending) const;
    Outcome outcome(Ending ending) const;
    /// Lets the waiters go, and counts the outcome.
    void report(Ending ending) noexcept;

    const std::vector<Slot>& slots() const { return slots_; }
    cl::Devices missing() const;
    Cache& cache() const { return *cache_; }
    BuildLeases& leases() { return leases_; }
    const Request& request() const { return *request_; }
    const Inputs& inputs() const { return inputs_; }
    const driver::Traits& traits() const { return *slots_.front().target->traits; }
    /// To add to the options of a build from source, so that the driver's own cache cannot answer.
    const std::string& salt() const { return salt_; }
    bool was_refused() const { return !refusal_.empty(); }

    /// The keys that were built, with what became of each.
    std::map<Key, Event> misses;

private:
    void compute_keys(Request request);
    bool load_entry(const Key& key);
    void fetch(const Slot& slot);
    void build_ahead(const Slot& missed);

    std::shared_ptr<Cache> cache_;
    BuildLeases leases_{*cache_};
    ScanMemory scans_{*cache_};
    Stopwatch stopwatch_;
    std::shared_ptr<const Request> request_;
    Inputs inputs_;
    Checksum program_id_{};
    std::vector<Slot> slots_;
    std::string options_;  ///< their start, for reports
    std::string salt_;
    std::optional<Uncacheable> uncached_;
    std::string refusal_;
};

/// The devices that a call builds for. Throws Uncacheable if the driver should judge the list.
cl::Devices chosen_devices(Cache& cache, const cl::Answer& available, cl_uint count,
                           const cl_device_id* list);

}  // namespace clcache::engine
