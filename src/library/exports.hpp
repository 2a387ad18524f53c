// Include this first: it makes the public header's functions, and only those, visible.
#pragma once

#include "os/conventions.hpp"

#define CLCACHE_API CLCACHE_EXPORT
#include "clcache/clcache.h"
