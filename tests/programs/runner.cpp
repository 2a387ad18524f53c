// A scriptable application. Each argument is a step, NAME or NAME=VALUE; `build=FILE` builds that
// file's kernel `k`, launches it and prints its results, or prints the error and the log.
#include <cstring>
#include <functional>
#include <map>
#include <memory>
#include <thread>

#include "common.hpp"
#include "system.hpp"

namespace {

class Script {
public:
    void step(const std::string& name, const std::string& value) {
        Steps steps = {
            {"options", [&] { options_ = value; }},
            {"group", [&] { group_ = std::stoul(value); }},
            {"pieces", [&] { pieces_ = std::stoul(value); }},
            {"threads", [&] { threads_ = std::stoul(value); }},
            {"devices", [&] { chosen_ = value; }},
            {"constant", [&] { constant_ = std::stoi(value); }},
            {"arguments", [&] { machine().other_arguments = value; }},
            {"nolaunch", [&] { launch_ = false; }},
            {"log", [&] { show_log_ = true; }},
            {"binary", [&] { from_binary_ = true; }},
            {"save", [&] { save_to_ = value; }},
            {"context", [&] { machine(); }},
            {"build", [&] { build_in_threads(value); }},
            {"shell", [&] { check(std::system(value.c_str()), "the shell command"); }},
            {"wait-for",
             [&] {
                 while (!std::filesystem::exists(value))
                     std::this_thread::sleep_for(std::chrono::milliseconds(10));
             }},
            {"putenv", [&] { putenv(strdup(value.c_str())); }},
            {"chdir", [&] { std::filesystem::current_path(value); }},
            {"binaries", [&] { machine().shows_binaries = true; }},
            {"_exit", [] { std::_Exit(0); }},
        };
        steps.merge(system_steps(value));
        steps.at(name)();
        std::fflush(stdout);
    }

private:
    Machine& machine() {
        if (!machine_) machine_ = std::make_unique<Machine>();
        return *machine_;
    }

    cl_program create(const std::string& code) const {
        cl_int status = CL_SUCCESS;
        if (from_binary_) return machine_->from_binary(code, chosen_.size());
        if (code.starts_with("\x03\x02\x23\x07")) {
            cl_program program =
                clCreateProgramWithIL(machine_->context, code.data(), code.size(), &status);
            check(status, "clCreateProgramWithIL");
            if (constant_ != 0)
                check(clSetProgramSpecializationConstant(program, 7, sizeof constant_, &constant_),
                      "the constant");
            return program;
        }
        std::vector<const char*> starts;
        std::vector<size_t> sizes;
        for (size_t at = 0, size = code.size() / pieces_ + 1; at < code.size(); at += size) {
            starts.push_back(&code[at]);
            sizes.push_back(std::min(size, code.size() - at));
        }
        cl_program program =
            clCreateProgramWithSource(machine_->context, static_cast<cl_uint>(starts.size()),
                                      starts.data(), sizes.data(), &status);
        check(status, "clCreateProgramWithSource");
        return program;
    }

    void build(const std::string& code) const {
        std::vector<cl_device_id> devices;
        for (const char digit : chosen_)
            devices.push_back(machine_->devices.at(static_cast<size_t>(digit - '0')));
        cl_program program = create(code);
        const cl_int status = clBuildProgram(program, static_cast<cl_uint>(devices.size()),
                                             devices.data(), options_.c_str(), nullptr, nullptr);
        if (status != CL_SUCCESS) std::printf("error %d\n", status);
        if (status != CL_SUCCESS || show_log_) {
            std::string log(1 << 16, '\0');
            clGetProgramBuildInfo(program, devices[0], CL_PROGRAM_BUILD_LOG, log.size(), log.data(),
                                  nullptr);
            std::printf("%s\n", log.c_str());
        }
        if (!save_to_.empty())
            std::ofstream(save_to_, std::ios::binary) << machine_->binary(program, 0);
        for (const char digit : status == CL_SUCCESS ? chosen_ : "") {
            std::printf(
                "%s\n",
                launch_ ? machine_->run(program, static_cast<size_t>(digit - '0'), group_).c_str()
                        : "built");
            if (!launch_ && machine_->shows_binaries)
                std::printf("%s\n", machine_->binary_hash(program, 0).c_str());
        }
        clReleaseProgram(program);
    }

    void build_in_threads(const std::string& path) {
        machine();
        const std::string code = read_file(path);
        std::vector<std::jthread> others;
        for (size_t i = 1; i < threads_; ++i) others.emplace_back([&] { build(code); });
        build(code);
    }

    std::unique_ptr<Machine> machine_;
    std::string options_;
    std::string chosen_ = "0";
    size_t group_ = 4;
    size_t pieces_ = 1;
    size_t threads_ = 1;
    int constant_ = 0;
    std::string save_to_;
    bool from_binary_ = false;
    bool launch_ = true;
    bool show_log_ = false;
};

}  // namespace

int main(int count, char** words) {
    Script script;
    for (const std::string& word : arguments(count, words)) {
        const size_t equals = word.find('=');
        script.step(word.substr(0, equals),
                    equals == std::string::npos ? "" : word.substr(equals + 1));
    }
}
