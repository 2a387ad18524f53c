// The entries that a remote is still owed. Each request is a small file of its own, named
// KEY.REMOTE.RANDOM, so that making one and settling another never race. None holds a secret: only
// a process that has the same remote can act on it.
#pragma once

#include <map>

#include "store/store.hpp"

namespace clcache {

/// Asks for a key's entry to be sent, and sent again when a queued job has improved it. The
/// key may also be the name of an application's sequences.
struct Upload {
    std::string lease;     ///< the token of the remote's lease, to hold until the entry is there
    int builder = 0;       ///< the process that may still improve the entry
    bool replace = false;  ///< the driver refused the remote's entry

    static void fields(auto& self, auto& visit) { visit(self.lease, self.builder, self.replace); }
};

namespace uploads {

void put(const Store& store, std::string_view remote, const Key& key, const Upload& upload);
/// The files for each key: for one remote, or for all.
std::map<Key, std::vector<fs::path>> list(const Folder& folder, std::string_view remote = "");
/// A damaged one asks for a plain upload.
Upload get(const Folder& folder, const fs::path& path);

/// The lease that this user's uploader for that remote holds on this host.
std::string uploader_lease(const Folder& folder, std::string_view remote);

}  // namespace uploads
}  // namespace clcache
