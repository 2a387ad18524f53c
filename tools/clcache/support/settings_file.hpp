// Changes one setting in clcache.toml. All other bytes of the file stay as they are, and readers
// see either the old file or the new one.
#pragma once

#include "config/settings.hpp"

namespace clcache::cli {

enum class Readers { as_before, owner_only };

void write_setting(const fs::path& file, std::string_view name, const std::string& value,
                   Readers readers);
/// Returns whether the file had that name in it.
bool remove_setting(const fs::path& file, std::string_view name);

}  // namespace clcache::cli
