// What a runner does: it makes the entry that a job asks for, or improves the one that is there.

#include <algorithm>

#include "background/devices.hpp"
#include "background/runner.hpp"
#include "background/stage.hpp"
#include "compile/answers.hpp"
#include "compile/replay.hpp"
#include "key/key.hpp"
#include "util/archive.hpp"
#include "util/text.hpp"

namespace clcache::background {
namespace {

constexpr size_t max_shapes = 2048;

class Improver {
public:
    Improver(const Store& store, const RunnerRequest& first)
        : store_(store),
          traits_(driver::traits_of(first.job.device)),
          driver_(traits_.behaviour()) {
        driver_.prepare_worker(scratch_.path());
        device_ = open_device(store, first.job.device,
                              first.beside_application ? Exclusive::left_alone : Exclusive::used);
        context_ = cl::make_context(device_);
    }

    std::string run(const RunnerRequest& request) {
        const Job& job = request.job;
        if (!request.recipe.empty())
            return export_with_shapes(job, Recipe::from_bytes(request.recipe, job.key), {});
        std::optional<Entry> entry = store_.load(job.key);
        if (entry && entry->description.finished) return "";
        if (traits_.improvement == driver::Improvement::native_code) {
            if (!entry) return "";
            add_native_code(*entry);
        } else {
            const std::optional<Recipe> recipe = store_.load_recipe(job.key);  // it may be evicted
            if (!recipe || (entry ? missing_shapes(job, {}, entry->description.shapes, "").empty()
                                  : job.draft.empty()))
                return "";
            const bool is_new = !entry;
            if (is_new) entry = Entry::from_bytes(job.draft, job.key);
            const WallClock::time_point began = WallClock::now();
            Description& description = entry->description;
            const std::string binary = export_with_shapes(job, *recipe, description.shapes);
            const std::vector<std::string> before =
                std::exchange(description.shapes, driver_.shapes_in(binary));
            description.finished =
                description.shapes.size() > max_shapes ||
                !missing_shapes(job, before, description.shapes, driver_.program_id(binary))
                     .empty();
            entry->binary.pack(binary);
            // A hit also avoids what the application had compiled, by launches or by its own
            // export.
            for (const auto& [shape, ended, took] : driver_.late_compiles(binary)) {
                const bool launched = std::ranges::count(job.shapes, shape, &driver::Shape::id) > 0;
                const bool exported =
                    is_new && ended.time_since_epoch() > Micros(description.created);
                if (shape.empty()
                        ? exported && ended < began
                        : !std::ranges::contains(before, shape) && (launched || ended < began))
                    entry->build_micros += static_cast<uint64_t>(took / 1us);
            }
        }
        if (jobs::get(*store_.writable(), job.key)) store_.save(*entry);  // unless it was purged
        return "";
    }

    bool spent = false;

private:
    cl::Handle<cl_program> load(const std::string& binary, const std::string& options) const {
        cl::Handle<cl_program> program =
            compile::create_from_binaries(context_.get(), {device_}, {binary});
        cl::check(cl::below().clBuildProgram(program.get(), 1, &device_, options.c_str(), nullptr,
                                             nullptr),
                  "loading the new binary");
        return program;
    }

    /// Builds the program again, and checks that this gives the job's key.
    std::string build_and_export(const Job& job, const Recipe& recipe,
                                 const Request& request) const {
        const auto inputs = [&] { return read_inputs(request, traits_, os::first_environment()); };
        const Inputs before = inputs();
        if (make_key(before, job.device, recipe.linked) != job.key) return "";
        compile::Programs objects;
        for (const Key& key : recipe.linked) {
            const std::optional<Entry> input = store_.load(key);
            if (!input) throw std::runtime_error("an input of the link is gone");
            objects.push_back(
                compile::create_from_binaries(context_.get(), {device_}, {input->binary.unpack()}));
        }
        const cl::Handle<cl_program> program =
            compile::make_program(context_.get(), request, {device_}, objects,
                                  make_salt(traits_, before))
                .or_throw();
        if (!before.same_as(inputs()))
            throw std::runtime_error("a header changed during the build");
        return cl::binary_of(program.get(), device_, {device_});
    }

    /// A binary with the shapes that the job names, and with those that the entry `had`.
    std::string export_with_shapes(const Job& job, const Recipe& recipe,
                                   const std::vector<std::string>& had) {
        std::optional<Stage> stage;
        const Request* request = &recipe.request;
        std::string binary = enter_original(recipe) ? build_and_export(job, recipe, *request) : "";
        if (binary.empty())
            binary = build_and_export(job, recipe, *(request = &stage.emplace(recipe).request()));
        if (binary.empty()) throw std::runtime_error("the same build has another key here");

        const std::vector<std::string> names =
            missing_shapes(job, had, driver_.shapes_in(binary), driver_.program_id(binary));
        if (!names.empty()) {
            driver_.request_shapes(names);
            spent = true;
            binary = build_and_export(job, recipe, *request);
        }
        load(binary, request->options);
        return binary;
    }

    /// The names of the shapes that the entry `had` or that were launched, and that are not `held`.
    static std::vector<std::string> missing_shapes(const Job& job, std::vector<std::string> had,
                                                   const std::vector<std::string>& held,
                                                   const std::string& program) {
        // A shape of another program was only matched by its kernel's name.
        const auto is_ours = [&](const driver::Shape& shape) { return shape.program == program; };
        const bool any_is_ours = std::ranges::any_of(job.shapes, is_ours);
        for (const driver::Shape& shape : job.shapes) {
            if (!any_is_ours || is_ours(shape)) had.push_back(shape.id());
        }
        std::erase_if(had,
                      [&](const std::string& id) { return std::ranges::binary_search(held, id); });
        return shape_names(had);
    }

    std::vector<KernelAnswers> kernels_from(const std::string& binary, const Entry& entry) const {
        const cl::Handle<cl_program> program = load(binary, entry.description.options);
        std::vector<std::string> names = entry.kernel_names();
        // The driver's own list shows their order, which clCreateKernelsInProgram has too.
        const auto too_long = [&](const std::string& name) {
            return name.size() > traits_.longest_listed_name;
        };
        if (!names.empty() && std::ranges::none_of(names, too_long))
            names = split(cl::info(program.get(), CL_PROGRAM_KERNEL_NAMES).text(), ";");
        return compile::record_kernels(program.get(), device_, traits_, names);
    }

    void add_native_code(Entry& entry) {
        const std::string portable = entry.binary.unpack();
        const std::vector<KernelAnswers> expected = kernels_from(portable, entry);
        const std::optional<std::string> native = driver_.native_code(portable, scratch_.path());
        if (std::exchange(has_loaded_code_, true) && !native)
            throw std::runtime_error("the driver may have had this code in its memory");
        // It must have the same kernels with the same resources, and so the same limits on a
        // launch.
        const auto alike = [](const KernelAnswers& a, const KernelAnswers& b) {
            return a.name == b.name && a.work_group == b.work_group;
        };
        if (native && std::ranges::equal(expected, kernels_from(*native, entry), alike)) {
            entry.native.pack(*native);
        } else {
            store_.log(hex(entry.key) + " gets no native code: " +
                       (native ? "that differs from the binary" : "the driver left none"));
        }
        entry.kernels.pack(expected);  // native code may answer less
        entry.description.finished = true;
    }

    const Store& store_;
    const driver::Traits& traits_;
    const driver::Behaviour& driver_;
    const os::TemporaryFolder scratch_;
    cl_device_id device_ = nullptr;
    cl::Handle<cl_context> context_;
    bool has_loaded_code_ = false;
};

}  // namespace

void serve_as_runner(const Store& store) {
    std::optional<Improver> improver;
    os::serve_parent([&](std::string_view message) {
        try {
            const auto request = decode<RunnerRequest>(message);
            if (improver)
                return encode(JobResult{.text = improver->run(request), .spent = improver->spent});
            improver.emplace(store, request);
            return encode(JobResult());
        } catch (const std::exception& problem) {
            using Code = JobResult::Code;
            return encode(JobResult{cl::is_shortage(problem) ? Code::out_of_memory : Code::failed,
                                    problem.what()});
        }
    });
}

}  // namespace clcache::background
