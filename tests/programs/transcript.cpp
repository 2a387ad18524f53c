// Prints all that an application can learn about programs and kernels, for one scenario. The text
// must be the same with no cache, on a miss and on a hit.
#include <array>
#include <atomic>
#include <chrono>
#include <cstring>
#include <functional>
#include <map>
#include <thread>

#include "common.hpp"

namespace {

std::atomic<int> context_errors;
const Machine* machine = nullptr;

void note(const std::string& label, const std::string& value) {
    std::printf("%s: %s\n", label.c_str(), value.c_str());
    std::fflush(stdout);
}
void note(const std::string& label, long value) {
    note(label, std::to_string(value));
}

using Query = std::function<cl_int(size_t, void*, size_t*)>;

std::string answer(const Query& query, bool text) {
    size_t size = 0;
    if (const cl_int status = query(0, nullptr, &size); status != CL_SUCCESS)
        return "error " + std::to_string(status);
    std::string bytes(size, '\0');
    if (const cl_int status = size > 0 ? query(size, bytes.data(), nullptr) : CL_SUCCESS;
        status != CL_SUCCESS) {
        return "late error " + std::to_string(status);
    }
    std::string shown;
    for (const char c : bytes)
        shown +=
            text ? std::string(c == 0 ? "\\0" : std::string(1, c)) : std::to_string(c & 255) + ' ';
    if (size > 1)
        shown += " | short buffer: " + std::to_string(query(size - 1, bytes.data(), nullptr));
    return shown;
}

template <class T>
T value_of(const Query& query) {
    T value{};
    query(sizeof(T), &value, nullptr);  // NOLINT(bugprone-sizeof-expression): handles are pointers
    return value;
}

Query program_query(cl_program program, cl_uint name) {
    return [=](size_t size, void* value, size_t* out) {
        return clGetProgramInfo(program, name, size, value, out);
    };
}
Query build_query(cl_program program, cl_device_id device, cl_uint name) {
    return [=](size_t size, void* value, size_t* out) {
        return clGetProgramBuildInfo(program, device, name, size, value, out);
    };
}
Query kernel_query(cl_kernel kernel, cl_uint name) {
    return [=](size_t size, void* value, size_t* out) {
        return clGetKernelInfo(kernel, name, size, value, out);
    };
}

bool is_platform(const char* name) {
    const Query query = [](size_t size, void* value, size_t* out) {
        return clGetPlatformInfo(machine->platform, CL_PLATFORM_NAME, size, value, out);
    };
    return answer(query, true).starts_with(name);
}

void show_program(const std::string& label, cl_program program) {
    std::printf("== %s\n", label.c_str());
    for (const cl_uint name :
         {0x1160U, 0x1162U, 0x1164U, 0x1167U, 0x1168U, 0x1169U, 0x116aU, 0x116bU, 0x7777U}) {
        const bool fatal = name == CL_PROGRAM_KERNEL_NAMES && is_platform("NVIDIA") &&
                           value_of<size_t>(program_query(program, CL_PROGRAM_NUM_KERNELS)) == 0;
        if (fatal) continue;  // to NVIDIA's driver, with or without a cache
        note("program " + std::to_string(name),
             answer(program_query(program, name),
                    name == CL_PROGRAM_SOURCE || name == CL_PROGRAM_KERNEL_NAMES));
    }
    note("its context",
         value_of<cl_context>(program_query(program, CL_PROGRAM_CONTEXT)) == machine->context
             ? "ours"
             : "another");
    for (cl_device_id device : machine->devices) {
        for (const cl_uint name : {0x1181U, 0x1182U, 0x1183U, 0x1184U, 0x1185U, 0x7777U}) {
            const bool text = name == CL_PROGRAM_BUILD_OPTIONS || name == CL_PROGRAM_BUILD_LOG;
            note("build " + std::to_string(name), answer(build_query(program, device, name), text));
        }
    }
}

void show_kernel(cl_kernel kernel, cl_program program, cl_device_id device) {
    for (const cl_uint name : {0x1190U, 0x1191U, 0x1192U, 0x1195U, 0x7777U}) {
        if (name == CL_KERNEL_ATTRIBUTES && is_platform("Oclgrind"))
            continue;  // it reads freed memory
        note("kernel " + std::to_string(name),
             answer(kernel_query(kernel, name), name == 0x1190 || name == 0x1195));
    }
    note("its program", value_of<cl_program>(kernel_query(kernel, CL_KERNEL_PROGRAM)) == program
                            ? "ours"
                            : "another");
    const auto arguments = value_of<cl_uint>(kernel_query(kernel, CL_KERNEL_NUM_ARGS));
    for (cl_uint index = 0; index <= arguments; ++index) {
        for (const cl_uint name : {0x1196U, 0x1197U, 0x1198U, 0x1199U, 0x119aU, 0x7777U}) {
            if (index == arguments && name == 0x7777)
                continue;  // two mistakes: either error is right
            const Query query = [=](size_t size, void* value, size_t* out) {
                return clGetKernelArgInfo(kernel, index, name, size, value, out);
            };
            note("argument " + std::to_string(name),
                 answer(query, name == 0x1198 || name == 0x119a));
        }
    }
    for (cl_uint name = CL_KERNEL_WORK_GROUP_SIZE; name <= CL_KERNEL_GLOBAL_WORK_SIZE; ++name) {
        const Query query = [=](size_t size, void* value, size_t* out) {
            return clGetKernelWorkGroupInfo(kernel, device, name, size, value, out);
        };
        note("group " + std::to_string(name), answer(query, false));
    }
}

void show_all(const std::string& label, cl_program program) {
    show_program(label, program);
    cl_int status = CL_SUCCESS;
    note("an unknown kernel", clCreateKernel(program, "absent", &status) == nullptr ? status : 1);
    const auto type = value_of<cl_program_binary_type>(
        build_query(program, machine->devices[0], CL_PROGRAM_BINARY_TYPE));
    if (type == CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT || type == CL_PROGRAM_BINARY_TYPE_LIBRARY)
        return;  // drivers crash
    cl_uint count = 0;
    status = clCreateKernelsInProgram(program, 0, nullptr, &count);
    note("counting kernels", std::to_string(status) + ' ' + std::to_string(count));
    if (status != CL_SUCCESS || count == 0) return;
    std::vector<cl_kernel> kernels(count);
    if (count > 1)
        note("too little room", clCreateKernelsInProgram(program, 1, kernels.data(), nullptr));
    check(clCreateKernelsInProgram(program, count, kernels.data(), nullptr),
          "clCreateKernelsInProgram");
    note("references with kernels",
         answer(program_query(program, CL_PROGRAM_REFERENCE_COUNT), false));
    std::map<std::string, cl_kernel> by_name;
    for (cl_kernel kernel : kernels) {
        const std::string name = answer(kernel_query(kernel, CL_KERNEL_FUNCTION_NAME), true);
        note("in order", name);
        by_name[name] = kernel;
    }
    for (const auto& [name, kernel] : by_name) {
        show_kernel(kernel, program, machine->devices[0]);
        clReleaseKernel(kernel);
    }
}

cl_int build(cl_program program, const char* options) {
    return clBuildProgram(program, 0, nullptr, options, nullptr, nullptr);
}

/// A new program from the binary that this one gives for the first device.
cl_program copy_through_binary(cl_program program) {
    std::vector<size_t> sizes(machine->devices.size());
    check(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizes.size() * sizeof(size_t),
                           sizes.data(), nullptr),
          "sizes");
    std::vector<std::vector<unsigned char>> binaries(sizes.begin(), sizes.end());
    std::vector<unsigned char*> places(sizes.size());
    for (size_t i = 0; i < sizes.size(); ++i) places[i] = binaries[i].data();
    check(clGetProgramInfo(program, CL_PROGRAM_BINARIES, places.size() * sizeof(char*),
                           places.data(), nullptr),
          "binaries");
    const unsigned char* first = places[0];
    cl_int status = CL_SUCCESS;
    cl_program copy = clCreateProgramWithBinary(machine->context, 1, machine->devices.data(),
                                                sizes.data(), &first, nullptr, &status);
    check(status, "clCreateProgramWithBinary");
    return copy;
}

constexpr const char* rich = R"(#warning mind the gap
typedef struct { int a; float b; } pair;
__attribute__((reqd_work_group_size(4, 1, 1))) kernel void k(global int* restrict out) {
    local int shared[4];
    shared[get_local_id(0)] = VALUE + get_local_id(0);
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = shared[3 - get_local_id(0)];
}
kernel void many(global const float4* in, local volatile int* scratch, constant pair* table, pair one) { scratch[0] = one.a; }
#if VALUE != 2 // NVIDIA cannot compile it with -cl-kernel-arg-info
__attribute__((vec_type_hint(float4))) kernel void none(void) {}
#endif
)";
constexpr const char* plain = "kernel void k(global int* out) { out[get_global_id(0)] = VALUE; }";

void queries() {
    for (const char* options : {"-DVALUE=1", " -D  VALUE=2 -cl-kernel-arg-info -cl-mad-enable",
                                "-DVALUE=3 -w -cl-opt-disable"}) {
        cl_program program = machine->program(rich);
        show_all("before the build", program);
        const int errors = context_errors;
        note("build", build(program, options));
        note("errors that the context heard of", context_errors - errors);
        show_all(options, program);
        note("result", machine->run(program));
        cl_program copy = copy_through_binary(program);
        note("from its binary",
             build(copy, options) == CL_SUCCESS ? machine->run(copy) : "refused");
        note("release", clReleaseProgram(program));
    }
    cl_program empty = machine->program("int helper(void) { return 1; }");
    note("no kernels", build(empty, nullptr));
    show_all("no kernels", empty);
}

void failures() {
    cl_program program = machine->program("kernel void k(global int* out) { out[0] = missing; }");
    note("a compile error", build(program, ""));
    show_all("failed", program);
    note("mended", build(program, "-Dmissing=4"));
    note("result", machine->run(program));
    note("broken again", build(program, "-Dother"));
    show_all("failed after a success", program);
    note("a warning as an error", build(machine->program(rich), "-DVALUE=1 -Werror"));
}

void bad_calls() {
    cl_program program = machine->program(plain);
    for (const char* when : {"before", "after"}) {
        int data = 0;
        note("no list", clBuildProgram(program, 1, nullptr, "-DVALUE=5", nullptr, nullptr));
        note("no count",
             clBuildProgram(program, 0, machine->devices.data(), "-DVALUE=5", nullptr, nullptr));
        note("data without a callback",
             clBuildProgram(program, 0, nullptr, "-DVALUE=5", nullptr, &data));
        note(when, machine->run(program));
        note("build", build(program, "-DVALUE=5"));
    }
    cl_int status = CL_SUCCESS;
    note("a kernel with no name",
         clCreateKernel(program, nullptr, &status) == nullptr ? status : 1);
    note("a source with no strings",
         clCreateProgramWithSource(machine->context, 0, nullptr, nullptr, &status) == nullptr
             ? status
             : 1);
    note("no program", clBuildProgram(nullptr, 0, nullptr, "", nullptr, nullptr));
    note("no kernel", clReleaseKernel(nullptr));
}

void bad_options() {
    cl_program program = machine->program(plain);
    note("build", build(program, "-DVALUE=5"));
    note("an unknown option", build(program, "-DVALUE=6 -cl-no-such-option"));
    note("status",
         answer(build_query(program, machine->devices[0], CL_PROGRAM_BUILD_STATUS), false));
    note("result", machine->run(program));
}

void rebuilds() {
    cl_program program = machine->program(plain);
    for (const char* options : {"-DVALUE=1", "-DVALUE=2", "-D VALUE=1"}) {
        note("build", build(program, options));
        note("options",
             answer(build_query(program, machine->devices[0], CL_PROGRAM_BUILD_OPTIONS), true));
        note("result", machine->run(program));
    }
    cl_kernel kernel = clCreateKernel(program, "k", nullptr);
    note("with a kernel attached", build(program, "-DVALUE=2"));
    note("the kernel's result", machine->launch(kernel));
    clReleaseKernel(kernel);
    note("without it", build(program, "-DVALUE=2"));
    note("result", machine->run(program));
}

void lifetimes() {
    cl_program program = machine->program(plain);
    const auto references = [&](const char* when) {
        note(when, answer(program_query(program, CL_PROGRAM_REFERENCE_COUNT), false));
    };
    clRetainProgram(program);
    references("retained");
    note("build", build(program, "-DVALUE=7 -cl-kernel-arg-info"));
    references("built");
    cl_kernel kernel = clCreateKernel(program, "k", nullptr);
    clRetainKernel(kernel);
    clReleaseKernel(kernel);
    references("with a kernel");
    clReleaseProgram(program);
    clReleaseProgram(program);
    show_kernel(kernel, program, machine->devices[0]);
    note("source through the kernel", answer(program_query(program, CL_PROGRAM_SOURCE), true));
    const cl_int retained = clRetainProgram(program);
    note("retain again", retained);
    note("result", machine->launch(kernel));
    clReleaseKernel(kernel);
    if (retained != CL_SUCCESS) return;
    note("a second kernel", machine->run(program));
    note("release", clReleaseProgram(program));
}

struct Called {
    std::atomic<int> times = 0;
    cl_program program = nullptr;
    std::string seen;

    static void CL_CALLBACK back(cl_program program, void* data) {
        auto& self = *static_cast<Called*>(data);
        self.program = program;
        const auto status = value_of<cl_build_status>(
            build_query(program, machine->devices[0], CL_PROGRAM_BUILD_STATUS));
        self.seen =
            std::to_string(status) + ' ' +
            answer(build_query(program, machine->devices[0], CL_PROGRAM_BUILD_OPTIONS), true);
        ++self.times;
    }
    void show(cl_program expected) const {
        for (int i = 0; i < 3000 && times == 0; ++i)
            std::this_thread::sleep_for(std::chrono::milliseconds(10));
        note("callback", std::to_string(times) +
                             (program == expected ? " with our program, " : " with another, ") +
                             seen);
    }
};

void callbacks() {
    for (const char* options : {"-DVALUE=8", "-DVALUE=)"}) {
        cl_program program = machine->program(plain);
        Called called;
        note("build", clBuildProgram(program, 0, nullptr, options, Called::back, &called));
        called.show(program);
        note("result", machine->run(program));
    }
    cl_program object = machine->program(plain);
    Called compiled;
    note("compile", clCompileProgram(object, 0, nullptr, "-DVALUE=9", 0, nullptr, nullptr,
                                     Called::back, &compiled));
    compiled.show(object);
    Called linked;
    cl_int status = CL_SUCCESS;
    cl_program program =
        clLinkProgram(machine->context, 0, nullptr, "", 1, &object, Called::back, &linked, &status);
    note("link", status);
    linked.show(program);
    note("result", machine->run(program));
}

cl_program link(std::vector<cl_program> inputs, const char* options) {
    cl_int status = CL_SUCCESS;
    cl_program program =
        clLinkProgram(machine->context, 0, nullptr, options, static_cast<cl_uint>(inputs.size()),
                      inputs.data(), nullptr, nullptr, &status);
    note("link", status);
    return status == CL_SUCCESS ? program : nullptr;
}

cl_program compile(const std::string& source, const std::string& header) {
    cl_program program = machine->program(source);
    cl_program embedded = machine->program(header);
    const char* name = "dir/value.h";
    note("compile", clCompileProgram(program, 0, nullptr, "-cl-kernel-arg-info", 1, &embedded,
                                     &name, nullptr, nullptr));
    clReleaseProgram(embedded);
    return program;
}

/// The two numbers let one run hit on some steps and miss on others.
void separate(const std::string& factor, const std::string& offset) {
    cl_program helper = compile("#include \"dir/value.h\"\nint scale(int x) { return x * FACTOR; }",
                                "#define FACTOR " + factor + '\n');
    cl_program user = compile(
        "#include \"dir/value.h\"\nint scale(int x);\n"
        "kernel void k(global int* out) { out[get_global_id(0)] = scale(get_global_id(0)) + "
        "OFFSET; }",
        "#define OFFSET " + offset + '\n');
    show_all("an object", user);
    cl_program library = link({helper}, "-create-library");
    show_all("a library", library);
    for (cl_program program : {link({user, library}, nullptr), link({helper, user}, "")}) {
        show_all("linked", program);
        note("result", machine->run(program));
    }
}

void foreign_input() {
    cl_program object = compile("kernel void k(global int* out) { out[0] = 11; }", " ");
    note("result", machine->run(link({copy_through_binary(object)}, "")));
}

void globals() {
    const std::string source =
        "global int counter = 10; kernel void k(global int* out) { if (get_global_id(0) == 0) "
        "out[0] = ++counter; }";
    std::array programs = {machine->program(source), machine->program(source)};
    for (cl_program program : programs) {
        note("build", build(program, "-cl-std=CL3.0"));
        note("size", answer(build_query(program, machine->devices[0],
                                        CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE),
                            false));
        for (int i = 0; i < 2; ++i) note("result", machine->run(program));
    }
    using Pointer = cl_int (*)(cl_device_id, cl_program, const char*, size_t*, void**);
    if (const auto pointer = reinterpret_cast<Pointer>(clGetExtensionFunctionAddressForPlatform(
            machine->platform, "clGetDeviceGlobalVariablePointerINTEL"))) {
        size_t size = 0;
        void* place = nullptr;
        note("its address", pointer(machine->devices[0], programs[0], "counter", &size, &place));
        note("its value", place != nullptr ? *static_cast<int*>(place) : -1);
    }
}

void subsets() {
    cl_program program = machine->program(plain);
    for (const size_t device : {size_t{1}, size_t{0}}) {
        const std::string options = "-DVALUE=2" + std::to_string(device);
        note("build", clBuildProgram(program, 1, &machine->devices.at(device), options.c_str(),
                                     nullptr, nullptr));
        show_program("one device", program);
        if (device == 0) note("result", machine->run(program, device));
    }
    note("build", build(program, "-DVALUE=21"));
    show_program("all devices", program);
    note("results", machine->run(program, 0) + ", " + machine->run(program, 1));
}

/// Splits the first device, and works on the parts.
void use_sub_devices(Machine& whole) {
    const std::array<cl_device_partition_property, 3> equally = {CL_DEVICE_PARTITION_EQUALLY, 1, 0};
    std::vector<cl_device_id> parts(1024);
    cl_uint count = 0;
    check(clCreateSubDevices(whole.devices[0], equally.data(), 1024, parts.data(), &count),
          "clCreateSubDevices");
    whole.devices = {parts[0], parts[1]};
    whole.context = clCreateContext(nullptr, 2, whole.devices.data(), nullptr, nullptr, nullptr);
}

}  // namespace

int main(int count, char** words) {
    const std::vector<std::string> arguments(words + 1, words + count);
    static Machine the_machine([](const char*, const void*, size_t, void*) { ++context_errors; });
    machine = &the_machine;
    const std::map<std::string, std::function<void()>> scenarios = {
        {"queries", queries},
        {"failures", failures},
        {"bad_calls", bad_calls},
        {"bad_options", bad_options},
        {"rebuilds", rebuilds},
        {"lifetimes", lifetimes},
        {"callbacks", callbacks},
        {"separate", [&] { separate(arguments.at(1), arguments.at(2)); }},
        {"foreign_input", foreign_input},
        {"globals", globals},
        {"subsets", subsets},
    };
    if (arguments.back() == "sub-devices") use_sub_devices(the_machine);
    scenarios.at(arguments.at(0))();
}
