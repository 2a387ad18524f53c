// Builds in helper processes, through the engine, so that the entries are those of an application.
#pragma once

#include "config/settings.hpp"
#include "driver/device.hpp"
#include "key/request.hpp"
#include "os/helper.hpp"
#include "support/build_specs.hpp"

namespace clcache::cli {

struct BuildTask {
    BuildSpec spec;                   ///< a file, or if that is empty:
    Key recipe{};                     ///< a build that was recorded, for any device
    std::vector<std::string> shapes;  ///< by the driver's names, besides those of the spec
    size_t device = 0;                ///< a place in `all_devices`
    static void fields(auto& self, auto& visit) {
        visit(self.spec, self.recipe, self.shapes, self.device);
    }
};

struct BuildOptions {
    std::string into;           ///< a folder to publish to, in place of the cache
    bool local_only = false;    ///< no remote, and no native code
    bool uploads_hits = false;  ///< so that the remote gets what was cached here already
    /// If it has a name, this is the only device, and an application is using it.
    driver::Device ahead_on;
    static void fields(auto& self, auto& visit) {
        visit(self.into, self.local_only, self.uploads_hits, self.ahead_on);
    }
};

struct Built {
    enum class Verdict : uint8_t { cached, built, failed };
    Verdict status = Verdict::failed;
    Key key{};
    uint64_t micros = 0;
    std::string problem;         ///< with the build log
    bool spent = false;          ///< the builder may have requested shapes, and must be replaced
    uint64_t device_memory = 0;  ///< the answer to a task that names nothing to build
    static void fields(auto& self, auto& visit) {
        visit(self.status, self.key, self.micros, self.problem, self.spent, self.device_memory);
    }
};

/// A builder process, which is started again when it must be. A crash or a time-out costs that task
/// alone.
class BuilderProcess {
public:
    BuilderProcess(BuildOptions options, Micros timeout)
        : options_(std::move(options)), timeout_(timeout) {}

    /// Has the driver started before a task needs it. Returns the bytes of the device's own memory,
    /// or 0 for a CPU. Throws if the device cannot be used.
    uint64_t open_device();
    bool is_running() const { return helper_ != nullptr; }
    Built run(const BuildTask& task);

private:
    BuildOptions options_;
    Micros timeout_;
    std::unique_ptr<os::Helper> helper_;
};

/// `done` gets one task's number at a time.
void build_all(const std::vector<BuildTask>& tasks, const BuildOptions& options, unsigned parallel,
               std::chrono::seconds timeout, const std::function<void(size_t, const Built&)>& done);
[[noreturn]] void serve_as_builder(const Settings& settings);

}  // namespace clcache::cli
