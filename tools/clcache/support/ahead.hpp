#pragma once

#include "store/store.hpp"

namespace clcache::cli {

/// The process that background/build_ahead.hpp starts. It gives builders the application's next
/// programs while there are processors and memory to spare, and ends with the application.
[[noreturn]] void serve_ahead(const Store& store);

}  // namespace clcache::cli
