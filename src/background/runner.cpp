#include "background/runner.hpp"

#include "background/stage.hpp"
#include "compile/answers.hpp"
#include "compile/replay.hpp"
#include "key/key.hpp"
#include "os/module.hpp"
#include "util/archive.hpp"
#include "util/text.hpp"

namespace clcache::worker {
namespace {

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
        cl::process_table = cl::table_of(platform);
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
        cl::below().clBuildProgram(program.get(), 1, &device, options.c_str(), nullptr, nullptr),
        "loading the new binary");
    return program;
}

/// Builds a program again, to export it with the shapes that were launched.
class ShapeExport {
public:
    ShapeExport(Cache& cache, const Job& job, Recipe recipe)
        : cache_(cache),
          job_(job),
          driver_(driver::traits_of(job.device).behaviour()),
          recipe_(std::move(recipe)) {
        driver_.prepare_worker(scratch_.path());
        device_ = open_devices(cache, job.device).front();
        context_ = cl::make_context(device_);
        const bool in_place = enter_original(recipe_) && has_the_key(recipe_.request);
        request_ = in_place ? recipe_.request : stage_.emplace(recipe_).request();
        if (!has_the_key(request_)) throw std::runtime_error("the same build has another key here");
    }

    void fill(Entry& entry) {
        std::string binary = build_and_export();
        std::vector<std::string> forced = missing_shapes(entry, binary);
        if (!forced.empty()) {
            forced.resize(std::min(forced.size(), max_forced_shapes));
            driver_.request_shapes(forced);
            binary = build_and_export();
        }
        load_executable(context_.get(), device_, binary, request_.options);
        const bool short_of_some = !missing_shapes(entry, binary).empty();
        entry.description.shapes = driver_.shapes_in(binary);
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
        // A shape of another program was only matched by its kernel's name.
        const std::string program = driver_.program_id(binary);
        const bool seen_here =
            std::any_of(job_.shapes.begin(), job_.shapes.end(),
                        [&](const driver::Shape& shape) { return shape.program == program; });
        std::vector<std::string> wanted = entry.description.shapes;
        for (const driver::Shape& shape : job_.shapes) {
            if (!seen_here || shape.program == program) wanted.push_back(shape.id());
        }
        const std::vector<std::string> held = driver_.shapes_in(binary);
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
    const driver::Behaviour& driver_;
    const os::TemporaryFolder scratch_;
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
    const driver::Traits& traits = driver::traits_of(job.device);
    const driver::Behaviour& behaviour = traits.behaviour();
    const os::TemporaryFolder scratch;
    behaviour.prepare_worker(scratch.path());
    cl::Devices devices = open_devices(cache, job.device);
    std::erase_if(
        devices, [&](cl_device_id device) { return background && behaviour.is_exclusive(device); });
    if (devices.empty()) throw std::runtime_error("the GPU is in exclusive mode");
    cl_device_id device = devices.front();
    const cl::Handle<cl_context> context = cl::make_context(device);
    const std::vector<std::string> names = entry.kernel_names();
    const bool can_list = std::ranges::all_of(
        names, [&](const std::string& name) { return name.size() <= traits.longest_listed_name; });
    const auto kernels_from = [&](const std::string& binary) {
        const auto program =
            load_executable(context.get(), device, binary, entry.description.options);
        // The driver's own list shows their order, which clCreateKernelsInProgram has too.
        const std::vector<std::string> listed =
            can_list && !names.empty()
                ? split(cl::info(program.get(), CL_PROGRAM_KERNEL_NAMES).text(), ";")
                : names;
        return engine::record_kernels(program.get(), device, traits, listed);
    };

    entry.description.finished = true;
    const std::string portable = entry.binary.unpack();
    const std::vector<KernelAnswers> expected = kernels_from(portable);
    entry.kernels.pack(expected);  // native code may answer less
    const std::optional<std::string> native = behaviour.native_code(portable, scratch.path());
    if (native && behaves_alike(expected, kernels_from(*native))) {
        entry.native.pack(*native);
    } else {
        cache.log(hex(job.key) + " gets no native code: " +
                  (native ? "that differs from the binary" : "the driver left none"));
    }
}

}  // namespace

void run_job(Cache& cache, const Key& key, bool background) {
    const Folder* folder = cache.store.writable();
    const std::optional<Job> job = folder != nullptr ? jobs::get(*folder, key) : std::nullopt;
    if (!job || cache.store.is_marked(key, Item::set_aside)) return;
    std::optional<Entry> entry = cache.store.load(key);
    if (entry && entry->description.finished) return;

    if (driver::traits_of(job->device).improvement == driver::Improvement::native_code) {
        if (!entry) return;
        add_native_code(cache, *job, background, *entry);
    } else {
        const auto is_held = [&](const driver::Shape& shape) {
            return has(entry->description.shapes, shape.id());
        };
        if (entry ? std::all_of(job->shapes.begin(), job->shapes.end(), is_held)
                  : job->draft.empty())
            return;
        std::optional<Recipe> recipe = cache.store.load_recipe(key);
        if (!recipe) return;  // it was evicted while the job waited
        if (!entry) entry = Entry::from_bytes(job->draft, key);
        ShapeExport(cache, *job, std::move(*recipe)).fill(*entry);
    }
    if (jobs::get(*folder, key)) cache.store.save(*entry);  // unless it was purged meanwhile
}

void export_for_parent(Cache& cache) {
    const os::Channel parent = os::Channel::inherited();
    const auto job = decode<Job>(parent.receive().value());
    ShapeExport shapes(cache, job, Recipe::from_bytes(parent.receive().value(), job.key));
    parent.send("");
    Entry entry;
    try {
        shapes.fill(entry);
    } catch (const std::exception&) {
        parent.send("");
        throw;
    }
    parent.send(entry.binary.unpack());
}

}  // namespace clcache::worker
