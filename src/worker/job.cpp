#include "worker/job.hpp"

#include <fmt/format.h>

#include "driver/nvidia.hpp"
#include "engine/answers.hpp"
#include "engine/replay.hpp"
#include "key/key.hpp"
#include "os/module.hpp"
#include "util/text.hpp"
#include "worker/stage.hpp"

namespace clcache::worker {
namespace {

namespace pocl = driver::pocl;

constexpr size_t max_forced_shapes = 8;  // each is compiled for every kernel of the program
constexpr size_t max_shapes = 2048;

/// The job's own driver, called directly: the application's loader may list others than ours.
cl::Devices open_devices(Cache& cache, const driver::Device& wanted) {
    const auto lookup = reinterpret_cast<void* (*)(const char*)>(
        os::load_symbol(wanted.library, "clGetExtensionFunctionAddress"));
    const auto list = reinterpret_cast<clIcdGetPlatformIDsKHR_fn>(lookup("clIcdGetPlatformIDsKHR"));
    cl_uint count = 0;
    cl::check(list != nullptr ? list(0, nullptr, &count) : CL_INVALID_PLATFORM,
              "clIcdGetPlatformIDsKHR");
    std::vector<cl_platform_id> platforms(count);
    cl::check(list(count, platforms.data(), nullptr), "clIcdGetPlatformIDsKHR");
    for (cl_platform_id platform : platforms) {
        cl::below = cl::table_of(platform);
        cl::Devices devices = cl::devices_of(platform);
        std::erase_if(devices, [&](cl_device_id device) {
            const driver::Device& found = cache.target(device).device;
            return found.hardware != wanted.hardware || found.driver != wanted.driver;
        });
        if (!devices.empty()) return devices;
    }
    throw std::runtime_error("its device or driver is no longer here");
}

cl::Handle<cl_program> load_executable(cl_context context, cl_device_id device,
                                       const std::string& binary, const std::string& options) {
    cl::Handle<cl_program> program = engine::create_from_binaries(context, {device}, {binary});
    cl::check(
        cl::below.clBuildProgram(program.get(), 1, &device, options.c_str(), nullptr, nullptr),
        "loading the new binary");
    return program;
}

/// Builds a PoCL program again, to export it with the shapes that were launched.
class PoclExport {
public:
    PoclExport(Cache& cache, const Job& job) : cache_(cache), job_(job) {
        // With its cache on, PoCL finds the code that the application's launches left. With it off
        // there is none, but a cache of our own saves the second pass its work.
        if (!pocl::cache_enabled()) {
            os::set_variable("POCL_CACHE_DIR", own_cache_.emplace().path());
            os::set_variable("POCL_KERNEL_CACHE", "1");
        }
        device_ = open_devices(cache, job.device).front();
        context_ = cl::make_context(device_);
        std::optional<Recipe> recipe = cache.store.load_recipe(job.key);
        if (!recipe) throw std::runtime_error("its recipe is gone");
        recipe_ = std::move(*recipe);
        const bool in_place = enter_original(recipe_) && has_the_key(recipe_.request);
        request_ = in_place ? recipe_.request : stage_.emplace(recipe_).request();
    }

    void fill(Entry& entry) {
        std::string binary = build_and_export();
        const std::vector<std::string> forced = missing_shapes(entry, binary);
        if (!forced.empty()) {
            const auto some = std::span(forced).first(std::min(forced.size(), max_forced_shapes));
            os::set_variable("POCL_BINARY_SPECIALIZE_WG", fmt::format("{}", fmt::join(some, ",")));
            binary = build_and_export();
        }
        load_executable(context_.get(), device_, binary, request_.options);
        const bool short_of_some = !missing_shapes(entry, binary).empty();
        entry.description.shapes = pocl::shapes_in(binary);
        entry.description.finished = short_of_some || entry.description.shapes.size() > max_shapes;
        entry.binary.pack(binary);
    }

private:
    Inputs inputs_of(const Request& request) const {
        return read_inputs(request, *cache_.target(device_).traits, Cache::first_environment());
    }
    bool has_the_key(const Request& request) const {
        return make_key(inputs_of(request), job_.device, recipe_.linked) == job_.key;
    }

    cl::Handle<cl_program> build(const std::string& salt) const {
        engine::Programs objects;
        for (const Key& key : recipe_.linked) {
            const std::optional<Entry> input = cache_.store.load(key);
            if (!input) throw std::runtime_error("an input of the link is gone");
            objects.push_back(
                engine::create_from_binaries(context_.get(), {device_}, {input->binary.unpack()}));
        }
        return engine::make_program(context_.get(), request_, {device_}, objects, salt).or_throw();
    }

    std::string build_and_export() const {
        const Inputs before = inputs_of(request_);
        if (make_key(before, job_.device, recipe_.linked) != job_.key) {
            throw std::runtime_error("the same build has another key here");
        }
        const cl::Handle<cl_program> program =
            build(make_salt(*cache_.target(device_).traits, before));
        if (!before.same_as(inputs_of(request_)))
            throw std::runtime_error("a header changed during the build");
        return cl::binary_of(program.get(), device_, {device_});
    }

    /// The names of the shapes that the old entry had or that were launched, and `binary` lacks.
    std::vector<std::string> missing_shapes(const Entry& entry, const std::string& binary) const {
        // A shape from another folder was only matched by its kernel's name.
        const std::string folder = pocl::folder_of(binary);
        const bool seen_here =
            std::any_of(job_.shapes.begin(), job_.shapes.end(),
                        [&](const pocl::Shape& shape) { return shape.folder == folder; });
        std::vector<std::string> wanted = entry.description.shapes;
        for (const pocl::Shape& shape : job_.shapes) {
            if (!seen_here || shape.folder == folder) wanted.push_back(shape.id());
        }
        const std::vector<std::string> held = pocl::shapes_in(binary);
        std::vector<std::string> names;
        for (const std::string& id : wanted) {
            const std::string name = id.substr(id.find('/') + 1);
            if (!std::binary_search(held.begin(), held.end(), id) && !has(names, name))
                names.push_back(name);
        }
        return names;
    }

    Cache& cache_;
    const Job& job_;
    std::optional<os::TemporaryFolder> own_cache_;
    cl_device_id device_ = nullptr;
    cl::Handle<cl_context> context_;
    Recipe recipe_;
    std::optional<Stage> stage_;
    Request request_;
};

/// Native code must have the same kernels with the same resources, and so the same limits on a
/// launch.
bool behaves_alike(const std::vector<KernelAnswers>& source,
                   const std::vector<KernelAnswers>& native) {
    return std::equal(source.begin(), source.end(), native.begin(), native.end(),
                      [](const KernelAnswers& a, const KernelAnswers& b) {
                          return a.name == b.name && a.work_group == b.work_group;
                      });
}

void add_native_code(Cache& cache, const Job& job, bool background, Entry& entry) {
    const driver::nvidia::PrivateCache drivers_cache;
    cl::Devices devices = open_devices(cache, job.device);
    if (background) std::erase_if(devices, driver::nvidia::is_exclusive);
    if (devices.empty()) throw std::runtime_error("the GPU is in exclusive mode");
    const cl::Handle<cl_context> context = cl::make_context(devices.front());
    const auto kernels_from = [&](const std::string& binary) {
        const auto program =
            load_executable(context.get(), devices.front(), binary, entry.description.options);
        return engine::record_kernels(program.get(), devices.front());
    };

    entry.description.finished = true;
    const std::string ptx = entry.binary.unpack();
    kernels_from(ptx);
    const std::optional<std::string> cubin = drivers_cache.cubin_of(ptx);
    if (cubin && behaves_alike(entry.kernels.unpack(), kernels_from(*cubin))) {
        entry.native.pack(*cubin);
    } else {
        cache.log(hex(job.key) + " stays on PTX: " +
                  (cubin ? "its native code differs" : "the driver left no native code"));
    }
}

}  // namespace

void run_job(Cache& cache, const Key& key, bool background) {
    const Folder* folder = cache.store.writable();
    const std::optional<Job> job = folder != nullptr ? jobs::get(*folder, key) : std::nullopt;
    if (!job || cache.store.is_marked(key, Item::set_aside)) return;
    std::optional<Entry> entry = cache.store.load(key);
    if (entry && entry->description.finished) return;

    if (driver::traits_for(job->device.platform, false).family == driver::Family::nvidia) {
        if (!entry) return;
        add_native_code(cache, *job, background, *entry);
    } else {
        const auto is_held = [&](const pocl::Shape& shape) {
            return has(entry->description.shapes, shape.id());
        };
        if (entry ? std::all_of(job->shapes.begin(), job->shapes.end(), is_held)
                  : job->draft.empty())
            return;
        if (!os::status(folder->path(key, Item::recipe))) return;  // evicted while it waited
        if (!entry) entry = Entry::from_bytes(job->draft, key);
        PoclExport(cache, *job).fill(*entry);
    }
    if (jobs::get(*folder, key)) cache.store.save(*entry);  // unless it was purged meanwhile
}

}  // namespace clcache::worker
