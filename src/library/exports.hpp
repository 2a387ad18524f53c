// Include this first: it makes the public header's functions, and only those, visible.
#pragma once

#include <CL/cl.h>

#pragma GCC visibility push(default)
#include "clcache/clcache.h"
#pragma GCC visibility pop
