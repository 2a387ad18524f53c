// Which entries a remote holds. A server with only GET and PUT cannot say, so there those who
// upload keep lists, one for each first digit of a key. Two who write one list at the same moment
// can lose a key from it: that entry still hits, and `push` lists it again.
#pragma once

#include "key/request.hpp"
#include "remote/line.hpp"

namespace clcache::remote::catalogue {

/// These throw Failure.
std::vector<Key> read(Line& line);
void add(Line& line, const std::vector<Key>& keys);

}  // namespace clcache::remote::catalogue
