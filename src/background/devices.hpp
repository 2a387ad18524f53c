#pragma once

#include "store/store.hpp"

namespace clcache::background {

/// What to do about a GPU that only one process at a time can use.
enum class Exclusive { used, left_alone };

/// A device of that kind. Its driver is called directly from now on, because the application's
/// loader may list others than ours. Throws if there is none.
cl_device_id open_device(const Store& store, const driver::Device& wanted, Exclusive exclusive);

}  // namespace clcache::background
