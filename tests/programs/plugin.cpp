// A Windows DLL that uses OpenCL under the loader lock, where nothing may wait for a thread. With
// $BUILD_WHILE_LOADING it builds k.cl in its constructor. At the exit, when any layer that was
// loaded later has been shut down, it asks about its program and closes its cache.
#include <clcache/clcache.hpp>
#include <optional>

#include "common.hpp"

namespace {

class Plugin {
public:
    Plugin() {
        if (std::getenv("BUILD_WHILE_LOADING") != nullptr) build();
    }
    Plugin(const Plugin&) = delete;
    Plugin& operator=(const Plugin&) = delete;
    ~Plugin() {
        std::printf("outcome %d\n", clcacheGetOutcome(program_));
        std::fflush(stdout);
    }

    void build() {
        const Machine machine;
        program_ = cache_.emplace().create(machine.context, read_file("k.cl"));
        check(clcache::BackgroundBuild(program_).finish(), "the build");
    }

private:
    std::optional<clcache::OwnCache> cache_;
    cl_program program_ = nullptr;
};

Plugin plugin;

}  // namespace

extern "C" __declspec(dllexport) intptr_t build() {
    plugin.build();
    return 0;
}
