#include "engine/program.hpp"

#include <unordered_map>

#include "os/threads.hpp"

namespace clcache::engine {
namespace {

struct Registry {
    os::Mutex mutex;  ///< also for the programs' own changing members, which decide who is listed
    std::unordered_map<cl_program, std::shared_ptr<Program>> by_handle;
    std::unordered_map<cl_program, Program*> by_driver_program;
};

constexpr auto registry = immortal<Registry>;

}  // namespace

const KernelAnswers* CachedBuild::kernel(const std::string& name) const {
    std::call_once(unpacked_, [&] {
        for (KernelAnswers& kernel : entry.kernels.unpack())
            kernels_[kernel.name] = std::move(kernel);
    });
    const auto found = kernels_.find(name);
    return found != kernels_.end() ? &found->second : nullptr;
}

const Build* State::find(cl_device_id device) const {
    const auto found = std::ranges::find(builds, device, &Build::device);
    return found != builds.end() ? &*found : nullptr;
}

std::shared_ptr<Program> Program::adopt(std::shared_ptr<Cache> cache, cl_program origin,
                                        Request given) {
    auto program = std::make_shared<Program>();
    program->cache_ = std::move(cache);
    program->origin_ = cl::Handle(origin);
    program->given_ = std::move(given);
    const auto lock = registry().mutex.hold();
    registry().by_handle[program->handle()] = program;
    registry().by_driver_program[origin] = program.get();
    return program;
}

std::shared_ptr<Program> Program::find(cl_program handle) {
    const auto lock = registry().mutex.hold();
    const auto found = registry().by_handle.find(handle);
    return found != registry().by_handle.end() ? found->second : nullptr;
}

std::shared_ptr<Program> Program::of_kernel(cl_kernel kernel) {
    if (kernel == nullptr) return nullptr;
    cl_program inner = nullptr;
    cl::below().clGetKernelInfo(kernel, CL_KERNEL_PROGRAM, sizeof(cl_program), &inner, nullptr);
    const auto lock = registry().mutex.hold();
    const auto found = registry().by_driver_program.find(inner);
    return found != registry().by_driver_program.end() ? found->second->shared_from_this()
                                                       : nullptr;
}

cl_program Program::handle() const {
    if (handle_ == nullptr) return origin();
    return reinterpret_cast<cl_program>(const_cast<const cl_icd_dispatch**>(&handle_));
}

const driver::Traits& Program::traits() const {
    const std::shared_ptr<const State> now = state();
    return now->builds.empty() ? driver::traits_for("", /*cpu=*/false)
                               : *now->builds.front().target->traits;
}

bool Program::is_released() const {
    if (const auto lock = registry().mutex.hold(); references_ > 0 || build_references_ > 0)
        return false;
    return traits().hides_kernel_references;
}

Request Program::request(Step step) const {
    const auto lock = registry().mutex.hold();
    Request made = given_;
    made.step = step;
    return made;
}

void Program::set_constant(Constant constant) {
    const auto lock = registry().mutex.hold();
    std::erase_if(given_.constants, [&](const Constant& old) { return old.id == constant.id; });
    const auto place = std::ranges::upper_bound(given_.constants, constant.id, {}, &Constant::id);
    given_.constants.insert(place, std::move(constant));
}

std::shared_ptr<const State> Program::state() const {
    const auto lock = registry().mutex.hold();
    return state_;
}

void Program::set_state(std::shared_ptr<const State> state) {
    const auto lock = registry().mutex.hold();
    state_.swap(state);  // the old one goes, and calls the driver, after the lock
    if (!kernels_.empty()) {
        retired_.push_back(state);
    } else {
        registry().by_driver_program.erase(state->loaded.get());
    }
    if (state_->loaded) registry().by_driver_program[state_->loaded.get()] = this;
}

void Program::begin_build() {
    auto lock = registry().mutex.hold();
    ++build_references_;
    build_ended_.wait(lock, [&] { return !building_; });
    building_ = true;
}

void Program::end_build() {
    if (const auto lock = registry().mutex.hold()) building_ = false;
    build_ended_.notify_one();
}

void Program::drop_build_reference() {
    if (const auto lock = registry().mutex.hold()) --build_references_;
    forget_if_unused();
}

void Program::retain() {
    const auto lock = registry().mutex.hold();
    ++references_;
}

void Program::release() {
    if (const auto lock = registry().mutex.hold(); references_ > 0) --references_;
    forget_if_unused();
}

void Program::add_kernel(cl_kernel kernel) {
    const auto lock = registry().mutex.hold();
    kernels_[kernel] = 1;
}

void Program::retain_kernel(cl_kernel kernel) {
    const auto lock = registry().mutex.hold();
    if (const auto known = kernels_.find(kernel); known != kernels_.end()) ++known->second;
}

void Program::release_kernel(cl_kernel kernel) {
    if (const auto lock = registry().mutex.hold()) {
        const auto known = kernels_.find(kernel);
        if (known != kernels_.end() && --known->second == 0) kernels_.erase(known);
    }
    forget_if_unused();
}

bool Program::has_kernels() const {
    const auto lock = registry().mutex.hold();
    return !kernels_.empty();
}

cl_uint Program::reference_count() const {
    // The driver counts our one reference to each of its programs, and on some drivers kernels.
    const auto others = [](cl_program program) {
        return cl::info(program, CL_PROGRAM_REFERENCE_COUNT).as<cl_uint>() - 1;
    };
    const std::shared_ptr<const State> now = state();
    const cl_uint in_driver = others(origin()) + (now->loaded ? others(now->loaded.get()) : 0);
    const auto lock = registry().mutex.hold();
    return references_ + in_driver;
}

/// The caller's own pointer keeps the program until the lock is gone.
void Program::forget_if_unused() {
    const auto lock = registry().mutex.hold();
    if (references_ > 0 || !kernels_.empty() || build_references_ > 0) return;
    registry().by_driver_program.erase(origin());
    registry().by_driver_program.erase(state_->loaded.get());
    for (const auto& state : retired_) registry().by_driver_program.erase(state->loaded.get());
    registry().by_handle.erase(handle());
}

cl_program origin_of(cl_program handle) {
    const std::shared_ptr<Program> program = Program::find(handle);
    return program ? program->origin() : handle;
}

cl_program serving_program_of(cl_program handle) {
    const std::shared_ptr<Program> program = Program::find(handle);
    return program ? program->serving(*program->state()) : handle;
}

}  // namespace clcache::engine
