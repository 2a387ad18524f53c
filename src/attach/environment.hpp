#pragma once

#include "config/settings.hpp"

namespace clcache {

/// This process's environment, changed so that a program gets the layer on top of any others,
/// whatever its loader. Throws if clcache's libraries are not installed beside it.
os::Environment attaching_environment(const Settings& settings, const fs::path& channel);

}  // namespace clcache
