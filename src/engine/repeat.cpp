#include "engine/repeat.hpp"

#include "engine/replay.hpp"
#include "key/key.hpp"

namespace clcache::engine {

void repeat_on(cl_program program, const Request& request, const cl::Devices& devices,
               const driver::Traits& traits) {
    const auto require_same_inputs = [&] {
        if (read_inputs(request, traits, Cache::first_environment()).digest() !=
            request.inputs_digest) {
            throw std::runtime_error("its inputs have changed");
        }
    };
    require_same_inputs();
    cl::check(run_request(program, request, devices), "the build");
    require_same_inputs();
}

cl::Handle<cl_program> repeat(cl_context context, const Request& request,
                              const cl::Devices& devices, const driver::Traits& traits) {
    if (request.step != Step::link) {
        cl::Handle<cl_program> program = create_program(context, request);
        repeat_on(program.get(), request, devices, traits);
        return program;
    }
    Programs inputs;
    for (const auto& input : request.inputs) {
        if (!input) throw std::runtime_error("an input came from a binary");
        inputs.push_back(repeat(context, *input, devices, traits));
    }
    return make_program(context, request, devices, inputs).or_throw();
}

}  // namespace clcache::engine
