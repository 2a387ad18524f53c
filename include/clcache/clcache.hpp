// Owners for the handles of <clcache/clcache.h>. Header-only, for C++14 and later.
#ifndef CLCACHE_CLCACHE_HPP
#define CLCACHE_CLCACHE_HPP

#include <clcache/clcache.h>

#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

namespace clcache {
inline namespace api {

struct Error : std::runtime_error {
    Error(cl_int status, const std::string& call)
        : std::runtime_error(call + " failed with error " + std::to_string(status)), code(status) {}
    cl_int code;
};

/// A cache with settings of its own, such as {{"dir", "/var/cache/app"}, {"record", "0"}}.
class OwnCache {
public:
    explicit OwnCache(const std::map<std::string, std::string>& settings = {}) {
        std::vector<const char*> pairs;
        for (const auto& setting : settings)
            pairs.insert(pairs.end(), {setting.first.c_str(), setting.second.c_str()});
        pairs.push_back(nullptr);
        cl_int status = CL_SUCCESS;
        handle_.reset(clcacheOpen(pairs.data(), &status));
        if (status != CL_SUCCESS) throw Error(status, "clcacheOpen");
    }

    /// Release the result with clReleaseProgram, or hand it to a cl::Program.
    cl_program create(cl_context context, const std::string& source) const {
        const char* text = source.c_str();
        const size_t size = source.size();
        cl_int status = CL_SUCCESS;
        cl_program program =
            clcacheCreateProgramIn(handle_.get(), context, 1, &text, &size, &status);
        if (status != CL_SUCCESS) throw Error(status, "clcacheCreateProgramIn");
        return program;
    }

    clcache_counters counters() const {
        clcache_counters counters{};
        clcacheGetCounters(handle_.get(), &counters);
        return counters;
    }

private:
    std::unique_ptr<clcache_cache_object, void (*)(clcache_cache)> handle_{nullptr, clcacheClose};
};

/// A build, for all of a program's devices, that is cancelled unless it is finished.
class BackgroundBuild {
public:
    explicit BackgroundBuild(cl_program program, const std::string& options = "") {
        cl_int status = CL_SUCCESS;
        handle_.reset(clcacheStartBuild(program, 0, nullptr, options.c_str(), &status));
        if (status != CL_SUCCESS) throw Error(status, "clcacheStartBuild");
    }

    bool done() const { return clcacheIsBuildDone(handle_.get()) == CL_TRUE; }
    /// Waits, and returns what clBuildProgram returned. Call it once.
    cl_int finish() { return clcacheFinishBuild(handle_.release()); }

private:
    std::unique_ptr<clcache_build_object, void (*)(clcache_build)> handle_{nullptr,
                                                                           clcacheCancelBuild};
};

}  // namespace api
}  // namespace clcache

#endif
