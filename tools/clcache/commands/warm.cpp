#include <format>
#include <fstream>
#include <nlohmann/json.hpp>

#include "background/uploader.hpp"
#include "background/worker.hpp"
#include "commands/commands.hpp"
#include "support/builder.hpp"
#include "support/recorded.hpp"

namespace clcache::cli {
namespace {

/// Those of the `devices` that can build a binary in that format. Any can build what has none.
std::vector<size_t> able_to_build(std::string_view ir_format, std::vector<size_t> devices) {
    std::erase_if(devices, [&](size_t i) {
        return !ir_format.empty() &&
               !matches_any(driver::traits_of(describe_devices()[i].device).cached_ir, ir_format);
    });
    return devices;
}

/// The format of a file that is built as a binary, and nothing for a source or for IL.
std::string_view binary_format_of(const fs::path& file) {
    std::string start(65536, '\0');
    std::ifstream(file, std::ios::binary).read(start.data(), std::ssize(start));
    const std::string_view format =
        ir_format_of(file, start.substr(0, start.find_last_not_of('\0') + 1));
    return format == "spirv" ? "" : format;
}

class Report {
public:
    Report(const Arguments& arguments, size_t tasks)
        : arguments_(arguments), progress_(arguments.quiet ? 0 : tasks) {}

    void add(const std::string& label, const std::string& options, const std::string& device,
             const Built& built) {
        constexpr std::array names = {"cached", "built", "failed"};
        const auto status = static_cast<size_t>(built.status);
        const bool failed = built.status == Built::Verdict::failed;
        ++counts_[status];
        Json item = {{"source", label},
                     {"options", options},
                     {"device", device},
                     {"status", names[status]},
                     {"seconds", static_cast<double>(built.micros) / 1e6}};
        item[failed ? "error" : "key"] = failed ? built.problem : hex(built.key);
        items_.push_back(std::move(item));

        progress_.clear();
        const std::string what =
            label + (options.empty() ? "" : std::format(" {:.200}", options)) + " for " + device;
        if (failed) {
            warn(what + ": " + built.problem);
        } else if (!arguments_.json && !arguments_.quiet) {
            const std::string start = std::format("{:<6} {:.12}  ", names[status], hex(built.key));
            print_labelled(start, start.size(),
                           std::format("{} ({})", what, show_duration(built.micros)));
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
                std::format("{} built, {} already cached, {} failed.", built, cached, failed));
        }
        return failed == 0 ? 0 : 1;
    }

private:
    const Arguments& arguments_;
    Progress progress_;
    std::array<size_t, 3> counts_{};
    Json items_ = Json::array();
};

/// The next run of an application stores what a job could not, so that is no failure here.
void run_pending(const Store& store, const Arguments& arguments, bool prints_json) {
    const std::vector<std::string> problems =
        background::drain(store, {arguments.parallel, arguments.beside_application});
    if (prints_json) print_json({{"dropped", problems.size()}});
    for (const std::string& problem : problems) warn(problem);
    if (!problems.empty())
        print_message(
            counted(problems.size(), "job") +
            " could not be done; the next run of the application stores what can be stored");
    background::send_uploads(store);
}

}  // namespace

int warm(const Settings& settings, const Arguments& arguments) {
    if (!arguments.recorded && arguments.words.empty()) {
        if (!arguments.pending)
            throw BadInput("name files, folders or a manifest, or give --recorded or --pending");
        run_pending(Store(settings), arguments, arguments.json);
        return 0;
    }
    if (settings.disable) throw std::runtime_error("CLCACHE_DISABLE is set");

    const std::vector<BuildSpec> specs =
        find_builds(arguments.words, arguments.options, arguments.vary, arguments.work_group_sizes);
    const Store store(settings.for_publishing(arguments.into));
    writable_folder(store);
    const std::vector<Described>& devices = describe_devices();
    std::vector<size_t> chosen = choose_devices(arguments.devices);
    // Beside an application, never make it wait for a costly export or lock it out of its GPU.
    std::erase_if(chosen, [&](size_t i) {
        return arguments.beside_application &&
               (devices[i].exclusive || driver::traits_of(devices[i].device).export_compiles);
    });

    std::vector<BuildTask> tasks;
    std::vector<std::string> labels;
    std::map<std::string, std::string_view> formats;  // a grid builds one file many times
    for (const BuildSpec& spec : specs) {
        const auto [format, fresh] = formats.try_emplace(spec.file);
        if (fresh) format->second = binary_format_of(spec.file);
        const bool own_choice = arguments.devices.empty() && !spec.devices.empty();
        const std::vector<size_t> wanted = own_choice ? choose_devices(spec.devices) : chosen;
        const std::vector<size_t> able = able_to_build(format->second, wanted);
        // If none suits the file, it goes to them all, and each says why it fails.
        for (const size_t device : able.empty() ? wanted : able) {
            tasks.push_back({.spec = spec, .device = device});
            labels.push_back(spec.file);
        }
    }
    for (const Recorded& build :
         arguments.recorded ? recorded_builds(Store(settings), arguments.filter.application)
                            : std::vector<Recorded>()) {
        for (const size_t device : able_to_build(build.ir_format, chosen)) {
            tasks.push_back(
                {{.options = build.options, .work_group_sizes = arguments.work_group_sizes},
                 build.key,
                 shape_names(build.shapes),
                 device});
            labels.push_back(std::format("{} (recipe {:.12})", build.application, hex(build.key)));
        }
    }

    Report report(arguments, tasks.size());
    build_all(tasks, {.into = arguments.into, .uploads_hits = !arguments.beside_application},
              arguments.parallel, std::chrono::seconds(arguments.timeout),
              [&](size_t i, const Built& built) {
                  report.add(labels[i], tasks[i].spec.options, devices[tasks[i].device].device.name,
                             built);
              });
    run_pending(store, arguments, /*prints_json=*/false);
    return report.finish();
}

}  // namespace clcache::cli
