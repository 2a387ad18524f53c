// Which entries a remote holds. A server with only GET and PUT cannot say, so there those who
// upload keep lists, one for each first digit of a key.
//
// Nothing there is atomic, so of two who change one list together the later undoes the earlier.
// Each therefore looks again once any such write must have landed, and repeats its own if need be.
#pragma once

#include "key/request.hpp"
#include "remote/client.hpp"

namespace clcache::remote::catalogue {

/// These throw Failure.
std::vector<Key> read(Client& client);
void add(Client& client, const std::vector<Key>& keys);

}  // namespace clcache::remote::catalogue
