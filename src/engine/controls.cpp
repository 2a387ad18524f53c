#include "engine/controls.hpp"

#include "engine/engine.hpp"
#include "engine/program.hpp"
#include "util/text.hpp"

struct clcache_cache_object {
    std::shared_ptr<clcache::Cache> cache;  ///< null if caching is off
};

namespace clcache::engine {
namespace {

const std::shared_ptr<Cache>& cache_of(clcache_cache handle) {
    return handle != nullptr ? handle->cache : Cache::of_process();
}

clcache_cache open(const char* const* pairs, cl_int* status) {
    cl_int ignored = CL_SUCCESS;
    cl_int& result = status != nullptr ? *status : ignored;
    try {
        Settings settings = Settings::load();
        for (; pairs != nullptr && pairs[0] != nullptr; pairs += 2) {
            if (pairs[1] == nullptr)
                throw BadInput(std::string("clcacheOpen: no value for ") + pairs[0]);
            settings.set(pairs[0], pairs[1], "clcacheOpen");
        }
        result = CL_SUCCESS;
        return new clcache_cache_object{Cache::open(std::move(settings))};
    } catch (const BadInput& problem) {
        warn(problem.what());
        result = CL_INVALID_VALUE;
        return nullptr;
    }
}

void close(clcache_cache handle) {
    delete handle;
}

cl_int get_counters(clcache_cache handle, clcache_counters* counters) {
    if (counters == nullptr) return CL_INVALID_VALUE;
    const Tally tally = cache_of(handle) ? cache_of(handle)->tally() : Tally();
    *counters = {tally.hits, tally.misses + tally.failed, tally.uncached_total(),
                 static_cast<double>(tally.saved_micros) / 1e6};
    return CL_SUCCESS;
}

cl_int set_caching(cl_program handle, cl_bool enabled) {
    if (handle == nullptr) return CL_INVALID_PROGRAM;
    if (const std::shared_ptr<Program> program = Program::find(handle))
        program->opted_out = enabled == CL_FALSE;
    return CL_SUCCESS;
}

clcache_outcome get_outcome(cl_program handle) {
    const std::shared_ptr<Program> program = Program::find(handle);
    if (!program) return CLCACHE_UNCACHED;
    const std::optional<Outcome> outcome = program->state()->outcome;
    if (!outcome) return CLCACHE_NOT_BUILT;
    return outcome == Outcome::hit    ? CLCACHE_HIT
           : outcome == Outcome::miss ? CLCACHE_MISS
                                      : CLCACHE_UNCACHED;
}

}  // namespace

cl_program create_in(clcache_cache handle, cl_context context, cl_uint count, const char** strings,
                     const size_t* lengths, cl_int* status) {
    return create_with_source(cache_of(handle), context, count, strings, lengths, status);
}

const Controls& controls() {
    static constexpr Controls table = {no_throw<open>,         close,       no_throw<create_in>,
                                       no_throw<get_counters>, set_caching, get_outcome};
    return table;
}

}  // namespace clcache::engine
