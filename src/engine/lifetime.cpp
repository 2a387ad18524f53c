// Creating, retaining and releasing programs.
#include "engine/engine.hpp"
#include "engine/program.hpp"
#include "os/memory.hpp"

namespace clcache::engine {

cl_program create_with_source(const std::shared_ptr<Cache>& cache, cl_context context,
                              cl_uint count, const char** strings, const size_t* lengths,
                              cl_int* status) {
    cl_program origin =
        cl::below().clCreateProgramWithSource(context, count, strings, lengths, status);
    if (origin == nullptr || !cache) return origin;

    std::vector<std::string_view> pieces;
    size_t size = 0;
    for (cl_uint i = 0; i < count; ++i) {
        if (strings[i] == nullptr) return origin;
        const bool terminated = lengths == nullptr || lengths[i] == 0;
        size += pieces.emplace_back(strings[i], terminated ? std::strlen(strings[i]) : lengths[i])
                    .size();
    }
    auto code = std::make_shared<std::string>();
    os::reserve_to_fill(*code, size);
    for (const std::string_view piece : pieces) *code += piece;
    return Program::adopt(cache, origin, {.code = std::move(code)})->handle();
}

cl_program adopt_il(const std::shared_ptr<Cache>& cache, cl_program program, const void* il,
                    size_t size) {
    if (program == nullptr || !cache) return program;
    auto code = std::make_shared<std::string>(static_cast<const char*>(il), size);
    return Program::adopt(cache, program, {.code = std::move(code), .kind = CodeKind::il})
        ->handle();
}

cl_program create_with_il(const std::shared_ptr<Cache>& cache, cl_context context, const void* il,
                          size_t size, cl_int* status) {
    return adopt_il(cache, cl::below().clCreateProgramWithIL(context, il, size, status), il, size);
}

cl_int retain_program(cl_program handle) {
    const std::shared_ptr<Program> program = Program::find(handle);
    if (!program) return cl::below().clRetainProgram(handle);
    if (program->is_released()) return CL_INVALID_PROGRAM;
    program->retain();
    return CL_SUCCESS;
}

cl_int release_program(cl_program handle) {
    const std::shared_ptr<Program> program = Program::find(handle);
    if (!program) return cl::below().clReleaseProgram(handle);
    if (program->is_released()) return CL_INVALID_PROGRAM;
    program->release();
    return CL_SUCCESS;
}

cl_int set_specialization_constant(cl_program handle, cl_uint id, size_t size, const void* value) {
    const cl_int status =
        cl::below().clSetProgramSpecializationConstant(origin_of(handle), id, size, value);
    if (const auto program = Program::find(handle); program && status == CL_SUCCESS)
        program->set_constant({id, std::string(static_cast<const char*>(value), size)});
    return status;
}

cl_int set_release_callback(cl_program handle, Notify notify, void* data) {
    cl_program origin = origin_of(handle);
    if (origin == handle || notify == nullptr)
        return cl::below().clSetProgramReleaseCallback(origin, notify, data);

    struct Relay {
        Callback callback;
        cl_program handle;
    };
    auto* relay = new Relay{{notify, data}, handle};
    const auto on_release = [](cl_program, void* pointer) {
        const std::unique_ptr<Relay> own(static_cast<Relay*>(pointer));
        own->callback(own->handle);
    };
    const cl_int status = cl::below().clSetProgramReleaseCallback(origin, on_release, relay);
    if (status != CL_SUCCESS) delete relay;
    return status;
}

}  // namespace clcache::engine
