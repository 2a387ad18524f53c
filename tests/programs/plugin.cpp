// A Windows DLL that builds k.cl and closes a cache under the loader lock, where nothing may wait
// for a thread: once while it is loaded, and once while the process ends.
#include <clcache/clcache.hpp>

#include "common.hpp"

namespace {

struct Plugin {
    Plugin() {
        const Machine machine;
        cl_program program = cache.create(machine.context, read_file("k.cl"));
        check(clcache::BackgroundBuild(program).finish(), "the build");
        std::printf("outcome %d\n", clcacheGetOutcome(program));
        clReleaseProgram(program);
    }

    clcache::OwnCache cache;
};

const Plugin plugin;

}  // namespace
