// The registry gives the layer to all programs of all users, elevated ones included. Only an
// administrator can change it. These functions throw, with a message that says what to do.
#pragma once

#include <string>
#include <vector>

namespace clcache {

/// Registers this installation's layer in the place of any other clcache's, and returns its path.
std::string register_layer();
/// Removes every clcache's layer, and returns their paths.
std::vector<std::string> unregister_layer();

}  // namespace clcache
