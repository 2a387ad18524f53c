#include "support/builder.hpp"

#include "background/stage.hpp"
#include "engine/table.hpp"
#include "key/scan.hpp"
#include "support/devices.hpp"

namespace clcache::cli {

namespace {

/// A table's functions take no context of ours, so a process has one Builder.
std::shared_ptr<Cache>& builders_cache() {
    static auto* const cache = new std::shared_ptr<Cache>;
    return *cache;
}

Request read_request(const fs::path& file, const std::string& options) {
    const std::optional<os::FileInfo> status = os::status(file);
    if (status && status->size > max_source_size)
        throw std::runtime_error("it is over the limit of 256 MiB");
    std::optional<std::string> code = os::read_file(file, max_source_size);
    if (!code || code->empty())
        throw std::runtime_error(code ? "the file is empty" : "the file is gone");
    const bool il = code->starts_with("\x03\x02\x23\x07");
    if (!il && code->substr(0, 4).find('\0') != std::string::npos) {
        throw std::runtime_error("OpenCL compilers cannot read UTF-16: save it as UTF-8");
    }
    return {.code = std::make_shared<const std::string>(std::move(*code)),
            .il = il,
            .options = options};
}

}  // namespace

Builder::Builder(const Settings& settings, bool published)
    : cache_(std::make_shared<Cache>(settings, published)), devices_(all_devices()) {
    builders_cache() = cache_;
    engine::hook<builders_cache>(engine_);
    cache_->scheduler.work_in_foreground();
    cache_->counts = false;
    cache_->observer = [this](const Event& event) { events_.push_back(event); };
}

cl::Handle<cl_program> Builder::make(const Request& request, const engine::Programs& inputs,
                                     cl_context context, cl_device_id device) const {
    auto [program, status] = engine::make_program(context, request, {device}, inputs, "", engine_);
    if (status == CL_SUCCESS) return std::move(program);
    std::string log = program ? cl::ask(engine_.clGetProgramBuildInfo, program.get(), device,
                                        cl_uint{CL_PROGRAM_BUILD_LOG})
                                    .text()
                              : "";
    log.erase(log.find_last_not_of(" \n") + 1);
    throw std::runtime_error((status == CL_INVALID_BUILD_OPTIONS
                                  ? "the driver refused the options"
                                  : "the build failed with error " + std::to_string(status)) +
                             (log.empty() ? "" : ":\n" + log));
}

cl::Handle<cl_program> Builder::make_recorded(const Store& recipes, const Key& key,
                                              cl_context context, cl_device_id device, int depth) {
    const std::optional<Recipe> recipe =
        depth < max_include_depth ? recipes.load_recipe(key) : std::nullopt;
    if (!recipe) throw std::runtime_error("the recipe " + hex(key).substr(0, 12) + " is missing");
    engine::Programs inputs;
    for (const Key& input : recipe->linked)
        inputs.push_back(make_recorded(recipes, input, context, device, depth + 1));
    cache_->application = recipe->application;
    if (worker::enter_original(*recipe)) return make(recipe->request, inputs, context, device);
    const worker::Stage stage(*recipe);
    return make(stage.request(), inputs, context, device);
}

Built Builder::attempt(size_t device, const Make& make) {
    const Stopwatch stopwatch;
    events_.clear();
    try {
        cl_device_id id = devices_.at(device);
        if (!contexts_[device]) contexts_[device] = cl::make_context(id);
        make(contexts_[device].get(), id);
        for (const Event& event : events_) {
            if (event.outcome == Outcome::uncached) {
                throw std::runtime_error("it cannot be cached (" +
                                         std::string(name_of(event.reason)) + "): " + event.detail);
            }
            if (event.trouble) throw std::runtime_error(event.detail);
            if (uploads_hits && event.outcome == Outcome::hit && !event.fetched)
                cache_->scheduler.upload(event.key);
        }
        const Event& last = events_.at(events_.size() - 1);
        return {last.outcome == Outcome::hit ? Built::Verdict::cached : Built::Verdict::built,
                last.key, stopwatch.micros(), ""};
    } catch (const std::exception& problem) {
        return {Built::Verdict::failed, {}, stopwatch.micros(), problem.what()};
    }
}

Built Builder::build(const BuildSpec& target, size_t device) {
    return attempt(device, [&](cl_context context, cl_device_id id) {
        const Request request = read_request(first_folder_ / target.file, target.options);
        fs::current_path(target.working_folder);
        cache_->application = target.file.filename();
        return make(request, {}, context, id);
    });
}

Built Builder::repeat(const Store& recipes, const Key& key, size_t device) {
    return attempt(device, [&](cl_context context, cl_device_id id) {
        return make_recorded(recipes, key, context, id, 0);
    });
}

}  // namespace clcache::cli
