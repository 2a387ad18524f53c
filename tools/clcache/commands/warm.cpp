#include <nlohmann/json.hpp>

#include "background/uploader.hpp"
#include "background/worker.hpp"
#include "commands/commands.hpp"
#include "os/child.hpp"
#include "support/builder.hpp"
#include "support/devices.hpp"
#include "support/recorded.hpp"
#include "support/select.hpp"
#include "util/archive.hpp"

namespace clcache::cli {
namespace {

struct Task {
    std::string label;
    std::string options;
    size_t device = 0;
    std::function<Built(Builder&)> run;
};

/// Equal devices share their entries, so one of each kind will do.
std::vector<size_t> distinct_devices(const std::vector<Described>& devices,
                                     const std::vector<std::string>& wanted) {
    std::vector<size_t> chosen = choose_devices(devices, wanted);
    std::set<std::pair<Digest, Digest>> kinds;
    std::erase_if(chosen, [&](size_t i) {
        return !kinds.emplace(devices[i].device.hardware, devices[i].device.driver).second;
    });
    return chosen;
}

class Report {
public:
    Report(const WarmArguments& arguments, size_t tasks)
        : arguments_(arguments), progress_(arguments.quiet ? 0 : tasks) {}

    void add(const Task& task, const std::string& device, const Built& built) {
        constexpr std::array names = {"cached", "built", "failed"};
        const auto status = static_cast<size_t>(built.status);
        const bool failed = built.status == Built::Verdict::failed;
        ++counts_[status];
        Json item = {{"source", task.label},
                     {"options", task.options},
                     {"device", device},
                     {"status", names[status]},
                     {"seconds", static_cast<double>(built.micros) / 1e6}};
        item[failed ? "error" : "key"] = failed ? built.problem : hex(built.key);
        items_.push_back(std::move(item));

        progress_.clear();
        const std::string what =
            task.label + (task.options.empty() ? "" : fmt::format(" {:.200}", task.options)) +
            " for " + device;
        if (failed) {
            warn(what + ": " + built.problem);
        } else if (!arguments_.json && !arguments_.quiet) {
            print_line(fmt::format("{:<6} {:.12}  {} ({})", names[status], hex(built.key), what,
                                   show_duration(built.micros)));
        }
        progress_.advance();
    }

    int finish() {
        progress_.clear();
        const auto [cached, built, failed] = counts_;
        if (arguments_.json) {
            print_json(
                {{"built", built}, {"cached", cached}, {"failed", failed}, {"items", items_}});
        } else if (!arguments_.quiet) {
            print_line(
                fmt::format("{} built, {} already cached, {} failed.", built, cached, failed));
        }
        return failed == 0 ? 0 : 1;
    }

private:
    const WarmArguments& arguments_;
    Progress progress_;
    std::array<size_t, 3> counts_{};
    Json items_ = Json::array();
};

}  // namespace

int warm(Settings settings, const WarmArguments& arguments) {
    if (!arguments.recorded && arguments.paths.empty()) return run_pending(settings, arguments);
    if (settings.disable) throw std::runtime_error("CLCACHE_DISABLE is set");

    const std::vector<BuildSpec> targets =
        find_builds(arguments.paths, arguments.options, arguments.vary);
    const Store recipes(settings);
    const bool published = !arguments.into.empty();
    if (published) settings = settings.for_publishing(arguments.into);
    const Cache cache(settings, published);
    own_folder(cache.store, true);
    // Under `clcache run` our own builds would otherwise pass through the layer as well.
    os::set_variable("CLCACHE_DISABLE", "1");

    const std::vector<Described> devices = describe_devices(settings);
    std::vector<size_t> chosen = distinct_devices(devices, arguments.devices);
    // Beside an application, never make it wait for a costly export or lock it out of its GPU.
    std::erase_if(chosen, [&](size_t i) {
        return arguments.beside &&
               (devices[i].exclusive || driver::traits_of(devices[i].device).export_compiles);
    });
    std::vector<Task> tasks;
    for (const BuildSpec& target : targets) {
        const bool own_choice = arguments.devices.empty() && !target.devices.empty();
        for (const size_t device :
             own_choice ? distinct_devices(devices, target.devices) : chosen) {
            tasks.push_back(
                {target.file, target.options, device,
                 [&target, device](Builder& builder) { return builder.build(target, device); }});
        }
    }
    for (const Recorded& build : arguments.recorded
                                     ? recorded_builds(recipes, arguments.application)
                                     : std::vector<Recorded>()) {
        for (const size_t device : chosen) {
            tasks.push_back({fmt::format("{} (recipe {:.12})", build.application, hex(build.key)),
                             build.options, device,
                             [&recipes, key = build.key, device](Builder& builder) {
                                 return builder.repeat(recipes, key, device);
                             }});
        }
    }

    Report report(arguments, tasks.size());
    std::optional<Builder> builder;  // each helper process makes its own
    os::supervise(
        tasks.size(), {arguments.parallel, std::chrono::seconds(arguments.timeout)},
        [&](size_t i) {
            if (!builder) builder.emplace(settings, published).uploads_hits = !arguments.beside;
            return encode(tasks[i].run(*builder));
        },
        [&](size_t i, const os::ItemResult& result) {
            report.add(tasks[i], devices[tasks[i].device].device.name, Built::from(result));
        });
    worker::drain(cache, arguments.parallel, arguments.beside);
    worker::send_uploads(cache);
    return report.finish();
}

}  // namespace clcache::cli
