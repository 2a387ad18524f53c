// The last build on this host that left no entry to explain it by: it failed, or went uncached.
#pragma once

#include "store/store.hpp"

namespace clcache::unstored {

struct Build {
    Outcome outcome = Outcome::failed;
    Reason reason = Reason::none;
    std::string detail;
    std::string options;
    std::string application;
    int64_t ended = 0;  ///< microseconds since 1970

    static void fields(auto& self, auto& visit) {
        visit(self.outcome, self.reason, self.detail, self.options, self.application, self.ended);
    }
};

void put(const Store& store, Outcome outcome, Reason reason, const std::string& detail,
         const std::string& options) noexcept;
std::optional<Build> get(const Folder& folder) noexcept;

}  // namespace clcache::unstored
