#include "support/builder.hpp"

#include <format>

#include "background/devices.hpp"
#include "background/stage.hpp"
#include "compile/replay.hpp"
#include "engine/table.hpp"
#include "key/scan.hpp"
#include "support/devices.hpp"
#include "util/archive.hpp"
#include "util/text.hpp"

namespace clcache::cli {
namespace {

/// A table's functions take no context of ours, so a process has one Builder.
constexpr auto builders_cache = immortal<std::shared_ptr<Cache>>;

Request read_request(const fs::path& file, const std::string& options) {
    const std::optional<os::FileInfo> status = os::status(file);
    if (status && status->size > max_source_size)
        throw std::runtime_error("it is over the limit of 256 MiB");
    std::optional<std::string> code = os::read_file(file, max_source_size);
    if (!code || code->empty())
        throw std::runtime_error(code ? "the file is empty" : "the file is gone");
    const std::string_view format = ir_format_of(file, *code);
    if (format.empty() && code->substr(0, 4).contains('\0'))
        throw std::runtime_error("OpenCL compilers cannot read UTF-16: save it as UTF-8");
    return {.code = std::make_shared<const std::string>(std::move(*code)),
            .kind = format.empty()      ? CodeKind::source
                    : format == "spirv" ? CodeKind::il
                                        : CodeKind::binary,
            .options = options};
}

uint64_t own_memory_of(cl_device_id device) {
    return (cl::info(device, CL_DEVICE_TYPE).as<cl_device_type>() & CL_DEVICE_TYPE_CPU) != 0
               ? 0
               : cl::info(device, CL_DEVICE_GLOBAL_MEM_SIZE).as<cl_ulong>();
}

class Builder {
public:
    Builder(const Settings& settings, BuildOptions options)
        : recipes_(settings), options_(std::move(options)) {
        Settings own = settings.for_publishing(options_.into);
        if (options_.local_only) {
            own.set("native", "0", "doctor");
            own.set("remote", "", "doctor");
        }
        cache_ = builders_cache() = std::make_shared<Cache>(std::move(own));
        if (options_.ahead_on.name.empty()) {
            devices_ = all_devices();
        } else {
            devices_ = {background::open_device(cache_->store, options_.ahead_on,
                                                background::Exclusive::left_alone)};
            // With its export, such a build takes longer than the application's own would.
            cache_->takes_leases = !driver::traits_of(options_.ahead_on).export_compiles;
        }
        engine::hook<builders_cache>(engine_);
        cache_->is_applications = false;
        cache_->observer = [this](const Event& event) { events_.push_back(event); };
    }

    Built run(const BuildTask& task) {
        const Stopwatch stopwatch;
        try {
            device_ = devices_.at(task.device);
            if (!contexts_[device_]) contexts_[device_] = cl::make_context(device_);
            if (task.spec.file.empty() && task.recipe == BuildTask().recipe)
                return {.status = Built::Verdict::cached, .device_memory = own_memory_of(device_)};
            const driver::Behaviour& driver = cache_->target(device_).traits->behaviour();
            std::vector<std::string>& shapes = cache_->scheduler.warm_shapes.emplace(task.shapes);
            for (const std::string& size : task.spec.work_group_sizes)
                shapes.append_range(driver.shapes_for(parse_local_size(size)));
            Event last = build(task);
            if (last.outcome == Outcome::hit && discard_if_short_of(last.key, shapes))
                last = build(task);
            return {last.outcome == Outcome::hit ? Built::Verdict::cached : Built::Verdict::built,
                    last.key, stopwatch.micros(), "",
                    last.outcome != Outcome::hit && !shapes.empty()};
        } catch (const std::exception& problem) {
            const auto& shapes = cache_->scheduler.warm_shapes;
            return {.micros = stopwatch.micros(),
                    .problem = problem.what(),
                    .spent = shapes && !shapes->empty()};
        }
    }

private:
    /// Only an export from source adds shapes. If the entry lacks some, this removes it and adds
    /// those that it had to the list.
    bool discard_if_short_of(const Key& key, std::vector<std::string>& shapes) const {
        const std::optional<Entry> entry = shapes.empty() ? std::nullopt : cache_->store.load(key);
        if (!entry || !entry->is_executable()) return false;
        const std::vector<std::string>& ids = entry->description.shapes;
        const bool complete = std::ranges::all_of(shapes, [&](const std::string& name) {
            return std::ranges::any_of(
                ids, [&](const std::string& id) { return id.ends_with('/' + name); });
        });
        if (complete || !driver::traits_of(entry->description.device).export_compiles) return false;
        shapes.append_range(shape_names(ids));
        return os::remove(cache_->store.writable()->path(key, Item::entry));
    }

    /// Returns the event of its last step.
    Event build(const BuildTask& task) {
        events_.clear();
        if (task.spec.file.empty()) {
            make_recorded(task.recipe, 0);
        } else {
            const Request request = read_request(first_folder_ / task.spec.file, task.spec.options);
            fs::current_path(task.spec.working_folder);
            cache_->application = fs::path(task.spec.file).filename().string();
            make(request, {});
        }
        for (const Event& event : events_) {
            if (event.outcome == Outcome::uncached)
                throw std::runtime_error(std::format("it cannot be cached ({}): {}",
                                                     name_of(event.reason), event.detail));
            if (event.store_failed) throw std::runtime_error(event.detail);
            if (options_.uploads_hits && event.outcome == Outcome::hit && !event.fetched)
                cache_->scheduler.upload(event.key);
        }
        return events_.at(events_.size() - 1);
    }

    cl::Handle<cl_program> make(const Request& request, const compile::Programs& inputs) {
        auto [program, status] = compile::make_program(contexts_[device_].get(), request, {device_},
                                                       inputs, "", engine_);
        if (status == CL_SUCCESS) return std::move(program);
        std::string log;
        if (program)
            log = cl::ask(engine_.clGetProgramBuildInfo, program.get(), device_,
                          cl_uint{CL_PROGRAM_BUILD_LOG})
                      .text();
        log.erase(log.find_last_not_of(" \n") + 1);
        throw std::runtime_error((status == CL_INVALID_BUILD_OPTIONS
                                      ? "the driver refused the options"
                                      : "the build failed with error " + std::to_string(status)) +
                                 (log.empty() ? "" : ":\n" + log));
    }

    cl::Handle<cl_program> make_recorded(const Key& key, int depth) {
        const std::optional<Recipe> recipe =
            depth < max_include_depth ? recipes_.load_recipe(key) : std::nullopt;
        if (!recipe)
            throw std::runtime_error("the recipe " + hex(key).substr(0, 12) + " is missing");
        compile::Programs inputs;
        for (const Key& input : recipe->linked) inputs.push_back(make_recorded(input, depth + 1));
        cache_->application = recipe->application;
        if (background::enter_original(*recipe)) return make(recipe->request, inputs);
        return make(background::Stage(*recipe).request(), inputs);
    }

    const Store recipes_;
    BuildOptions options_;
    std::shared_ptr<Cache> cache_;
    cl_icd_dispatch engine_{};
    fs::path first_folder_ = fs::current_path();
    cl::Devices devices_;
    cl_device_id device_ = nullptr;  ///< of the present task
    std::map<cl_device_id, cl::Handle<cl_context>> contexts_;
    std::vector<Event> events_;
};

}  // namespace

uint64_t BuilderProcess::open_device() {
    const Built opened = run({});
    if (opened.status == Built::Verdict::failed) throw std::runtime_error(opened.problem);
    return opened.device_memory;
}

Built BuilderProcess::run(const BuildTask& task) {
    if (!helper_) helper_ = start_driver_helper("builder");
    const std::optional<std::string> reply = helper_->call(encode(options_, task), timeout_);
    Built built = reply ? decode<Built>(*reply) : Built();
    if (!reply) built.problem = helper_->stop();
    if (!reply || built.spent) helper_.reset();
    return built;
}

void build_all(const std::vector<BuildTask>& tasks, const BuildOptions& options, unsigned parallel,
               std::chrono::seconds timeout,
               const std::function<void(size_t, const Built&)>& done) {
    std::atomic<size_t> next = 0;
    std::mutex done_mutex;
    os::on_threads(std::min<size_t>(parallel, tasks.size()), [&] {
        BuilderProcess builder(options, timeout);
        for (size_t i = next++; i < tasks.size(); i = next++) {
            const Built built = builder.run(tasks[i]);
            const std::lock_guard lock(done_mutex);
            done(i, built);
        }
    });
}

void serve_as_builder(const Settings& settings) {
    std::optional<Builder> builder;
    os::serve_parent([&](std::string_view request) {
        BuildOptions options;
        BuildTask task;
        Reader{request}(options, task);
        try {
            if (!builder) builder.emplace(settings, options);
        } catch (const std::exception& problem) {
            return encode(Built{.problem = problem.what(), .spent = true});
        }
        return encode(builder->run(task));
    });
}

}  // namespace clcache::cli
