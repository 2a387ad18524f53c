#pragma once

#include "key/request.hpp"

namespace clcache {

struct RecordedHeader {
    std::vector<std::string> paths;  ///< each way that it was reached
    std::string text;
    static void fields(auto& self, auto& visit) { visit(self.paths, self.text); }
};

/// All that it takes to build a program again with no application and no source tree. It holds
/// sources, so it is kept apart from the entry, readable by its owner alone.
struct Recipe {
    Request request;
    std::vector<Key> linked;
    std::string working_folder;
    std::vector<RecordedHeader> headers;
    std::string application;

    /// A frame with two zstd sections: the code, and the rest.
    std::string to_bytes(const Key& key, uint64_t build_micros) const;
    /// Throws Damaged or NewerFormat.
    static Recipe from_bytes(std::string_view bytes, const Key& key);

    static void fields(auto& self, auto& visit) {
        auto& request = self.request;
        visit(request.step, request.kind, request.constants, request.options,
              request.embedded_headers, self.linked, self.working_folder, self.headers,
              self.application);
    }
};

}  // namespace clcache
