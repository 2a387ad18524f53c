// The size limit. It works from the files alone, so it needs no index and sees all hosts' work.
#pragma once

#include "store/folder.hpp"

namespace clcache {

/// Adds to the running estimate of the folder's size, and trims when that passes `limit`.
void account(const Folder& folder, uint64_t added_bytes, uint64_t limit);

/// Removes leftovers and, if the folder is over `limit`, the entries that are worth least.
void trim(const Folder& folder, uint64_t limit);

/// Calls `write`, which stores `bytes`. If the disk or the quota is full, this removes the entries
/// that are worth least and calls it once more.
void with_room(const Folder& folder, uint64_t bytes, const std::function<void()>& write);

struct Usage {
    uint64_t entries = 0;
    uint64_t entries_size = 0;  ///< the bytes in the entries and their recipes
    uint64_t size = 0;          ///< the disk space that all of clcache's own files take
};
Usage measure(const Folder& folder);

/// Build time saved for each byte, fading with the time since the last use.
double worth(uint64_t build_micros, uint64_t size, WallClock::duration unused_for);

}  // namespace clcache
