// The SQLite index spares a listing from reading every entry. It holds nothing that the files do
// not, each host has its own, and only the command line opens it.
#pragma once

#include "store/store.hpp"

namespace clcache {

struct Row {
    Key key{};
    // From the entry:
    std::string kernels;  ///< separated by ';'
    std::string application;
    std::string device;
    std::string platform;
    std::string driver_version;
    std::string driver;    ///< its identity, in hexadecimal
    std::string hardware;  ///< the device's identity, likewise
    /// Generated options run to megabytes, so a row holds only their start.
    static constexpr size_t longest_options = 1000;
    std::string options;
    int64_t step = 0;
    int64_t created = 0;  ///< microseconds since 1970
    int64_t build_micros = 0;
    int64_t native = 0;
    int64_t shapes = 0;
    // From the folder and the journals:
    uint64_t size = 0;      ///< with its recipe
    int64_t last_used = 0;  ///< the same
    uint64_t hits = 0;
    const Folder* folder = nullptr;  ///< null for a bundle or a remote

    /// The index's columns, after key, stamp and check.
    static void fields(auto& self, auto& visit) {
        visit(self.kernels, self.application, self.device, self.platform, self.driver_version,
              self.driver, self.hardware, self.options, self.step, self.created, self.build_micros,
              self.native, self.shapes);
    }
};

Row row_of(const Entry& entry);

/// The sound entries in one of the store's folders. Only the user's own has an index. One that is
/// locked, damaged or cannot be written only makes this slower.
std::vector<Row> list_entries(const Store& store, const Folder& folder);
/// The same, for a caller that has the folder's `stored_keys` already.
std::vector<Row> list_entries(const Store& store, const Folder& folder,
                              const std::vector<StoredKey>& stored_keys);

}  // namespace clcache
