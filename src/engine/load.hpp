#pragma once

#include "engine/lookup.hpp"

namespace clcache::engine {

/// Makes a driver's program from the builds' entries. Empty if the driver refuses them, which
/// `lookup` is told. Throws Uncacheable if they have brought it down before.
cl::Handle<cl_program> load(Lookup& lookup, cl_context context, const std::vector<Build>& builds);

/// For a caller whose kernel queries go straight to the driver: throws Uncacheable if the loaded
/// program would fail a query that the specification promises.
void require_own_answers(cl_program loaded, const Build& build, const Lookup& lookup);

}  // namespace clcache::engine
