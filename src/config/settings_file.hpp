#pragma once

#include "config/settings.hpp"

namespace clcache {

/// Applies a clcache.toml, if it can be read. Throws BadSetting, naming the line.
void read_settings_file(const fs::path& path, Settings& settings);

}  // namespace clcache
