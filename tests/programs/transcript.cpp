// Scenarios that print what the driver answers. The text must be the same with no cache, on a miss
// and on a hit.
#include <array>
#include <atomic>
#include <chrono>
#include <functional>
#include <map>
#include <thread>

#include "show.hpp"

namespace {

std::atomic<int> context_errors;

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
    note("corrected", build(program, "-Dmissing=4"));
    note("result", machine->run(program));
    note("broken again", build(program, "-Dother"));
    // Against the specification, Intel's GPU driver still lists the kernels of the build before.
    (machine->platform_name().ends_with("Graphics") ? show_program : show_all)(
        "failed after a success", program);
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
    // AMD's driver allows that build, and frees the kernel's code.
    if (!is_platform("AMD")) note("the kernel's result", machine->launch(kernel));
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

cl_program compiled(cl_program program, const char* options) {
    note("compile",
         clCompileProgram(program, 0, nullptr, options, 0, nullptr, nullptr, nullptr, nullptr));
    return program;
}

/// The specification forbids it, but applications do it.
void build_after_link() {
    cl_program program = link({compiled(machine->program(plain), "-DVALUE=13")}, "");
    // Rusticl may still hold a launched kernel after clFinish, and then refuses the build.
    if (!is_platform("rusticl")) note("result", machine->run(program));
    note("build", build(program, ""));
    note("status",
         answer(build_query(program, machine->devices[0], CL_PROGRAM_BUILD_STATUS), false));
    // PoCL 3 crashes if the kernel is used again.
    if (!is_platform("Portable")) note("result", machine->run(program));
    note("release", clReleaseProgram(program));
}

/// A binary that holds IR, which the driver compiles when it is built.
void from_ir(const std::string& file, const std::string& options) {
    for (const std::string& more : {options, options + " -cl-mad-enable"}) {
        cl_program program = machine->from_binary(read_file(file));
        note("before the build",
             answer(build_query(program, machine->devices[0], CL_PROGRAM_BUILD_STATUS), false));
        note("build", build(program, more.c_str()));
        show_all(more, program);
        note("result", machine->run(program));
        cl_program copy = copy_through_binary(program);
        note("from its binary", build(copy, "") == CL_SUCCESS ? machine->run(copy) : "refused");
        note("release", clReleaseProgram(program));
    }
}

/// 70 items do not fill two groups of 64.
void uneven_groups() {
    for (const char* options : {"-DVALUE=14", "-DVALUE=14 -cl-std=CL3.0",
                                "-DVALUE=14 -cl-std=CL3.0 -cl-uniform-work-group-size"}) {
        cl_program built = machine->program(plain);
        note("build", build(built, options));
        for (cl_program program : {built, link({compiled(machine->program(plain), options)}, "")})
            note("launch", machine->try_launch(clCreateKernel(program, "k", nullptr), 70));
    }
}

/// A module whose constant number 7 is set to 42, built in one step and in two.
void constants(const std::string& file, const std::string& link_options) {
    const std::string module = read_file(file);
    const auto specialized = [&] {
        const cl_int value = 42;
        cl_program program =
            clCreateProgramWithIL(machine->context, module.data(), module.size(), nullptr);
        note("constant", clSetProgramSpecializationConstant(program, 7, sizeof value, &value));
        return program;
    };
    cl_program program = specialized();
    note("build", build(program, ""));
    note("result", machine->run(program));
    note("result", machine->run(link({compiled(specialized(), "")}, link_options.c_str())));
}

/// As templates and code generators make them.
void long_names() {
    for (const size_t size : {size_t{255}, size_t{300}, size_t{1000}}) {
        const std::string name(size, 'k');
        cl_program program = machine->program("kernel void " + name +
                                              "(global int* out) { out[get_global_id(0)] = 15; }");
        note("build", build(program, "-cl-kernel-arg-info"));
        cl_kernel kernel = clCreateKernel(program, name.c_str(), nullptr);
        show_kernel(kernel, program, machine->devices[0]);
        note("result", machine->launch(kernel));
    }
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
        if (device == 0 || !machine->runs_kernels()) note("result", machine->run(program, device));
    }
    note("build", build(program, "-DVALUE=21"));
    show_program("all devices", program);
    note("results", machine->run(program, 0) + ", " + machine->run(program, 1));
}

/// For each way to get a kernel, with and without naming the device.
void work_groups() {
    cl_program program = machine->program(plain);
    note("build", build(program, "-DVALUE=12"));
    cl_kernel named = clCreateKernel(program, "k", nullptr);
    cl_kernel listed = nullptr;
    check(clCreateKernelsInProgram(program, 1, &listed, nullptr), "clCreateKernelsInProgram");
    for (cl_kernel kernel : {named, listed, clCloneKernel(named, nullptr)}) {
        show_work_groups(kernel, nullptr);
        for (cl_device_id device : machine->devices) show_work_groups(kernel, device);
        note("result", machine->launch(kernel));
        note("release", clReleaseKernel(kernel));
    }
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
        {"build_after_link", build_after_link},
        {"from_ir", [&] { from_ir(arguments.at(1), arguments.at(2)); }},
        {"uneven_groups", uneven_groups},
        {"constants", [&] { constants(arguments.at(1), arguments.at(2)); }},
        {"long_names", long_names},
        {"globals", globals},
        {"subsets", subsets},
        {"work_groups", work_groups},
    };
    the_machine.waits_for_kernel_release = is_platform("Portable Computing Language");
    the_machine.shows_binaries = !the_machine.runs_kernels();
    if (arguments.back() == "sub-devices") use_sub_devices(the_machine);
    scenarios.at(arguments.at(0))();
}
