#include "engine/repeat.hpp"

#include "compile/replay.hpp"
#include "key/key.hpp"

namespace clcache::engine {
namespace {

Inputs require_same_inputs(const Request& request, const driver::Traits& traits) {
    Inputs inputs = read_inputs(request, traits, os::first_environment());
    if (inputs.digest() != request.inputs_digest)
        throw std::runtime_error("its inputs have changed");
    return inputs;
}

}  // namespace

void repeat_on(cl_program program, const Request& request, const cl::Devices& devices,
               const driver::Traits& traits) {
    require_same_inputs(request, traits);
    cl::check(compile::run_request(program, request, devices), "the build");
    require_same_inputs(request, traits);
}

cl::Handle<cl_program> repeat(cl_context context, const Request& request,
                              const cl::Devices& devices, const driver::Traits& traits) {
    if (request.step != Step::link) {
        // What is linked from this will be stored, so the driver's own cache must not answer.
        const std::string salt = make_salt(traits, require_same_inputs(request, traits));
        cl::Handle<cl_program> program =
            compile::make_program(context, request, devices, {}, salt).or_throw();
        require_same_inputs(request, traits);
        return program;
    }
    compile::Programs inputs;
    for (const auto& input : request.inputs) {
        if (!input) throw std::runtime_error("an input came from a binary");
        inputs.push_back(repeat(context, *input, devices, traits));
    }
    return compile::make_program(context, request, devices, inputs).or_throw();
}

}  // namespace clcache::engine
