// A scan's result, kept so that the next process need not lex the same text again. That process
// still reads every byte and tries every path: no file's time or size is ever trusted.
#pragma once

#include "key/scan.hpp"

namespace clcache {

struct ScanRecord {
    Scan scan;  ///< the headers' texts and stamps are not stored
    uint64_t seed = 0;
    std::vector<Checksum> checksums;  ///< of the request's texts, and then of each header

    /// The same for all requests that only the file system can make scan differently.
    static Key name(const Request& request, const Options& options, const SearchPlaces& places);
    static ScanRecord of(const Request& request, Scan scan);

    /// Returns whether scanning the request now would give the same, and then has read the headers'
    /// texts and stamps.
    bool confirm(const Request& request) noexcept;

    static void fields(auto& self, auto& visit) { visit(self.scan, self.seed, self.checksums); }
};

}  // namespace clcache
