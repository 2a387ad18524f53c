#pragma once

#include "compile/replay.hpp"
#include "engine/cache.hpp"
#include "os/child.hpp"
#include "support/build_specs.hpp"
#include "util/archive.hpp"

namespace clcache::cli {

struct Built {
    enum class Verdict : uint8_t { cached, built, failed };
    Verdict status = Verdict::failed;
    Key key{};
    uint64_t micros = 0;
    std::string problem;  ///< with the build log

    static Built from(const os::ItemResult& result) {
        return result.failure.empty() ? decode<Built>(result.output)
                                      : Built{.problem = result.failure};
    }
    static void fields(auto& self, auto& visit) {
        visit(self.status, self.key, self.micros, self.problem);
    }
};

/// Builds through the engine, as an application would, so the entries are the very same.
/// It loads the drivers: make it in a supervised process. Devices are places in `all_devices`.
class Builder {
public:
    Builder(const Settings& settings, bool published);

    Built build(const BuildSpec& target, size_t device);
    /// Repeats what was recorded under a key, for any device.
    Built repeat(const Store& recipes, const Key& key, size_t device);

    bool uploads_hits = false;  ///< so that the remote gets what was cached here already

private:
    using Make = std::function<cl::Handle<cl_program>(cl_context, cl_device_id)>;

    Built attempt(size_t device, const Make& make);
    cl::Handle<cl_program> make(const Request& request, const engine::Programs& inputs,
                                cl_context context, cl_device_id device) const;
    cl::Handle<cl_program> make_recorded(const Store& recipes, const Key& key, cl_context context,
                                         cl_device_id device, int depth);

    std::shared_ptr<Cache> cache_;
    cl_icd_dispatch engine_{};
    fs::path first_folder_ = fs::current_path();
    cl::Devices devices_;
    std::map<size_t, cl::Handle<cl_context>> contexts_;
    std::vector<Event> events_;
};

}  // namespace clcache::cli
