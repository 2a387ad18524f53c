// Who owns a file, and who can write it.
#pragma once

#include "os/file.hpp"

namespace clcache::os {

/// Whether anyone but its owner and the administrator can write the file or folder.
bool others_can_write(const fs::path& path, const FileInfo& status);

/// Whether creating this path would leave the administrator's file in an ordinary user's folder, as
/// a run under sudo can. That user could then neither use nor remove it.
bool would_intrude(const fs::path& path);

}  // namespace clcache::os
