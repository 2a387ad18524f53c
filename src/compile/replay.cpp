#include "compile/replay.hpp"

namespace clcache::compile {
namespace {

cl::Handle<cl_program> create_from_source(cl_context context, const std::string& source,
                                          const cl_icd_dispatch& api) {
    const char* text = source.c_str();
    const size_t size = source.size();
    cl_int status = CL_SUCCESS;
    cl::Handle program(api.clCreateProgramWithSource(context, 1, &text, &size, &status), api);
    cl::check(status, "clCreateProgramWithSource");
    return program;
}

std::vector<cl_program> plain(const Programs& handles) {
    std::vector<cl_program> programs;
    programs.reserve(handles.size());
    for (const auto& handle : handles) programs.push_back(handle.get());
    return programs;
}

}  // namespace

cl::Handle<cl_program> create_program(cl_context context, const Request& request,
                                      const cl::Devices& devices, const cl_icd_dispatch& api) {
    const std::string& code = *request.code;
    if (request.kind == CodeKind::source) return create_from_source(context, code, api);
    if (request.kind == CodeKind::binary)
        return create_from_binaries(context, devices, std::vector(devices.size(), code), api);
    cl_int status = CL_SUCCESS;
    cl::Handle program(api.clCreateProgramWithIL(context, code.data(), code.size(), &status), api);
    cl::check(status, "clCreateProgramWithIL");
    for (const auto& [id, value] : request.constants) {
        cl::check(
            api.clSetProgramSpecializationConstant(program.get(), id, value.size(), value.data()),
            "clSetProgramSpecializationConstant");
    }
    return program;
}

cl_int run_request(cl_program program, const Request& request, const cl::Devices& devices,
                   const std::string& salt, const cl_icd_dispatch& api) {
    const std::string options = request.options + salt;
    if (request.step == Step::build) {
        return api.clBuildProgram(program, cl::count(devices), devices.data(), options.c_str(),
                                  nullptr, nullptr);
    }
    auto* context = cl::info(program, CL_PROGRAM_CONTEXT).as<cl_context>();
    Programs headers;
    std::vector<const char*> names;
    for (const auto& [name, text] : request.embedded_headers) {
        headers.push_back(create_from_source(context, text, api));
        names.push_back(name.c_str());
    }
    return api.clCompileProgram(program, cl::count(devices), devices.data(), options.c_str(),
                                cl::count(headers), plain(headers).data(), names.data(), nullptr,
                                nullptr);
}

cl::Handle<cl_program> BuiltProgram::or_throw() && {
    cl::check(status, "the build");
    return std::move(program);
}

BuiltProgram make_program(cl_context context, const Request& request, const cl::Devices& devices,
                          const Programs& inputs, const std::string& salt,
                          const cl_icd_dispatch& api) {
    BuiltProgram made;
    if (request.step == Step::link) {
        made.program =
            cl::Handle(api.clLinkProgram(context, cl::count(devices), devices.data(),
                                         request.options.c_str(), cl::count(inputs),
                                         plain(inputs).data(), nullptr, nullptr, &made.status),
                       api);
    } else {
        made.program = create_program(context, request, devices, api);
        made.status = run_request(made.program.get(), request, devices, salt, api);
    }
    return made;
}

cl::Handle<cl_program> create_from_binaries(cl_context context, const cl::Devices& devices,
                                            const std::vector<std::string>& binaries,
                                            const cl_icd_dispatch& api) {
    std::vector<size_t> sizes;
    std::vector<const unsigned char*> pointers;
    for (const std::string& binary : binaries) {
        sizes.push_back(binary.size());
        pointers.push_back(reinterpret_cast<const unsigned char*>(binary.data()));
    }
    std::vector<cl_int> statuses(devices.size());
    cl_int status = CL_SUCCESS;
    cl::Handle program(
        api.clCreateProgramWithBinary(context, cl::count(devices), devices.data(), sizes.data(),
                                      pointers.data(), statuses.data(), &status),
        api);
    cl::check(status, "clCreateProgramWithBinary");
    for (const cl_int each : statuses) cl::check(each, "clCreateProgramWithBinary");
    return program;
}

}  // namespace clcache::compile
