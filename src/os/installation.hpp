// clcache's own files, found from where this code was loaded, so that an installation can move.
#pragma once

#include "os/file.hpp"

namespace clcache::os {

/// The `clcache` executable; for a statically linked application, the one beside it. Empty if
/// there is none.
const fs::path& installed_program();
/// A file under the folder of libraries. Throws if it is missing.
fs::path installed_file(const fs::path& relative);

/// The file of the certificate authorities that this system trusts. Null if it has none.
const char* system_certificates();

}  // namespace clcache::os
