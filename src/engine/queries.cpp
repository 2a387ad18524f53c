// clGetProgramInfo and clGetProgramBuildInfo. After a hit, the entry answers for the build.
#include "compile/answers.hpp"
#include "engine/engine.hpp"
#include "engine/program.hpp"
#include "store/compress.hpp"

namespace clcache::engine {
namespace {

/// The driver's program that knows which devices the application's program has.
cl_program device_list_owner(const Program& program, const State& state) {
    return program.traits().build_drops_other_devices ? program.serving(state) : program.origin();
}

cl_int give_binaries(const Program& program, const State& state, cl_program_info name, size_t size,
                     void* value, size_t* size_ret) {
    const auto devices =
        cl::info(device_list_owner(program, state), CL_PROGRAM_DEVICES).list<cl_device_id>();
    const size_t needed = devices.size() * sizeof(size_t);
    if (value != nullptr && size < needed) return CL_INVALID_VALUE;
    if (size_ret != nullptr) *size_ret = needed;
    for (size_t i = 0; value != nullptr && i < devices.size(); ++i) {
        const Build* build = state.find(devices[i]);
        if (name == CL_PROGRAM_BINARY_SIZES) {
            static_cast<size_t*>(value)[i] =
                build != nullptr ? unpacked_size(build->served->entry.binary.bytes) : 0;
        } else if (char* place = static_cast<char**>(value)[i];
                   place != nullptr && build != nullptr) {
            const std::string binary = build->served->entry.binary.unpack();
            binary.copy(place, binary.size());
        }
    }
    return CL_SUCCESS;
}

/// Where some devices have an executable and some an object, the executable speaks.
const Answers& leading_answers(const State& state) {
    for (const Build& build : state.builds) {
        if (build.served->entry.is_executable()) return build.served->answers();
    }
    return state.builds.front().served->answers();
}

cl::Answer kernel_names(const Program& program, const State& state) {
    const Answers& answers = leading_answers(state);
    if (answers.kernel_count.status != CL_SUCCESS) return answers.kernel_count;
    if (answers.kernel_count.as<size_t>() > 0) return answers.kernel_names;
    // Drivers differ in whether no names have a terminator.
    const bool executable = state.builds.front().served->entry.is_executable();
    return executable ? cl::info(program.serving(state), CL_PROGRAM_KERNEL_NAMES)
                      : cl::Answer::of_text("");
}

/// The entry may be from options that were spaced differently or named other folders.
cl::Answer served_options(const Program& program, const State& state, const Build& build) {
    const Entry& entry = build.served->entry;
    const cl::Answer& recorded = entry.description.answers.options;
    const bool rewrites = program.traits().rewrites_options;
    const bool same = build.request->options == entry.description.options;
    // An entry from another machine lacks the options that the driver's variables added.
    if (same && !(rewrites && entry.description.step == Step::build)) return recorded;
    const bool echoed = recorded.text() == entry.description.options;
    if (entry.is_executable() && (rewrites || !echoed)) {  // the driver rewrites them: let it
        return cl::info(program.serving(state), build.device, CL_PROGRAM_BUILD_OPTIONS);
    }
    return cl::Answer::of_text(build.request->options);
}

std::optional<cl::Answer> served_answer(const Program& program, const State& state,
                                        const Build& build, cl_program_build_info name) {
    const Answers& answers = build.served->answers();
    switch (name) {
        case CL_PROGRAM_BUILD_STATUS:
            return cl::Answer::of(cl_build_status{CL_BUILD_SUCCESS});
        case CL_PROGRAM_BUILD_OPTIONS:
            return served_options(program, state, build);
        case CL_PROGRAM_BUILD_LOG:
            return answers.log;
        case CL_PROGRAM_BINARY_TYPE:
            return answers.binary_type;
        case CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE:
            if (build.served->entry.is_executable()) return answers.global_variable_size;
            [[fallthrough]];
        default:
            return std::nullopt;
    }
}

/// Empty if the driver knows.
std::optional<cl::Answer> build_answer(const Program& program, cl_device_id device,
                                       cl_program_build_info name) {
    const std::shared_ptr<const State> state = program.state();
    if (state->builds.empty()) return std::nullopt;
    const Build* build = state->find(device);
    if (build == nullptr) {
        // Drivers differ in taking a null device or a sub-device here.
        if (cl::info(device_list_owner(program, *state), device, CL_PROGRAM_BUILD_STATUS).status !=
            CL_SUCCESS)
            return std::nullopt;
        build = device != nullptr ? state->find(cl::root_of(device)) : &state->builds.front();
    }
    if (build == nullptr && state->is_served() && program.traits().build_is_for_all_devices) {
        if (name == CL_PROGRAM_BUILD_LOG) return cl::Answer::of_text("");
        build = &state->builds.front();
    }
    if (build == nullptr) return std::nullopt;
    if (build->served) return served_answer(program, *state, *build, name);
    if (name != CL_PROGRAM_BUILD_OPTIONS || build->salt.empty()) return std::nullopt;
    return compile::without_salt(cl::info(program.origin(), device, name), build->salt);
}

}  // namespace

cl_int get_program_info(cl_program handle, cl_program_info name, size_t size, void* value,
                        size_t* size_ret) {
    const std::shared_ptr<Program> program = Program::find(handle);
    if (!program) return cl::below().clGetProgramInfo(handle, name, size, value, size_ret);
    if (program->is_released()) return CL_INVALID_PROGRAM;
    if (name == CL_PROGRAM_REFERENCE_COUNT) {
        return cl::Answer::of(program->reference_count()).give(size, value, size_ret);
    }
    const std::shared_ptr<const State> state = program->state();
    // The names that were read from someone else's binary are good enough only for listings.
    const bool names_unsure = program->kind() == CodeKind::binary &&
                              program->traits().longest_listed_name != SIZE_MAX &&
                              (name == CL_PROGRAM_NUM_KERNELS || name == CL_PROGRAM_KERNEL_NAMES);
    switch (state->is_served() && !names_unsure ? name : 0) {
        case CL_PROGRAM_BINARY_SIZES:
        case CL_PROGRAM_BINARIES:
            return give_binaries(*program, *state, name, size, value, size_ret);
        case CL_PROGRAM_NUM_KERNELS:
            return leading_answers(*state).kernel_count.give(size, value, size_ret);
        case CL_PROGRAM_KERNEL_NAMES:
            return kernel_names(*program, *state).give(size, value, size_ret);
        case CL_PROGRAM_NUM_DEVICES:
        case CL_PROGRAM_DEVICES:
            return cl::below().clGetProgramInfo(device_list_owner(*program, *state), name, size,
                                                value, size_ret);
        case CL_PROGRAM_CONTEXT:
        case CL_PROGRAM_SOURCE:
        case CL_PROGRAM_IL:
            return cl::below().clGetProgramInfo(program->origin(), name, size, value, size_ret);
        default:
            return cl::below().clGetProgramInfo(program->serving(*state), name, size, value,
                                                size_ret);
    }
}

cl_int get_build_info(cl_program handle, cl_device_id device, cl_program_build_info name,
                      size_t size, void* value, size_t* size_ret) {
    const std::shared_ptr<Program> program = Program::find(handle);
    if (!program)
        return cl::below().clGetProgramBuildInfo(handle, device, name, size, value, size_ret);
    if (program->is_released()) return CL_INVALID_PROGRAM;
    if (const auto answer = build_answer(*program, device, name))
        return answer->give(size, value, size_ret);
    const std::shared_ptr<const State> state = program->state();
    cl_program knowing = state->find(device) != nullptr ? program->serving(*state)
                                                        : device_list_owner(*program, *state);
    return cl::below().clGetProgramBuildInfo(knowing, device, name, size, value, size_ret);
}

}  // namespace clcache::engine
