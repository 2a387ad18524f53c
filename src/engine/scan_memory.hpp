// Scanning much source takes longer than loading its binary. So such a scan is recorded in the
// cache folder. The next build goes by the record at once, and another thread confirms it
// meanwhile.
#pragma once

#include <future>

#include "engine/cache.hpp"
#include "key/scan_record.hpp"

namespace clcache::engine {

/// For one build.
class ScanMemory : NonCopyable {
public:
    explicit ScanMemory(const Cache& cache)
        : store_(cache.store), folder_(cache.is_applications ? store_.own() : nullptr) {}

    /// As `clcache::scan`, but nothing may be served or stored by the result until it is confirmed.
    Scan scan(const Request& request, const Options& options, const SearchPlaces& places);
    /// Waits for the check, and gives the scan its headers' texts. After it has returned false,
    /// `scan` goes by no record.
    bool confirm(Scan& scan);

private:
    bool load_record(const Key& name);

    const Store& store_;
    const Folder* folder_;  ///< null in a helper process, whose headers lie in a temporary place
    ScanRecord record_;
    bool outdated_ = false;
    std::future<void> check_;  ///< it has the two above until it ends
};

}  // namespace clcache::engine
