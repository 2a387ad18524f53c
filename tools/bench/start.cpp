// bench_start WAY [FILE [OPTIONS]] prints one number, measured in this fresh process.
//
//   source, library, boost, binary   milliseconds from creating the program to the first result of
//                                    each of its kernels, or where none can run to their creation;
//                                    `binary` has FILE in memory beforehand
//   all-source, all-library          the same for FILE0, FILE1 and so on, one after another
//   launches                         microseconds for each later launch of the first kernel
//   context                          megabytes in use after creating a context
//   generate                         megabytes gained over the last 90% of FILE generated programs
#include <clcache/clcache.h>

#ifdef BOOST_COMPUTE_USE_OFFLINE_CACHE
#include <boost/compute/program.hpp>
#endif
#include <chrono>
#include <filesystem>
#include <fstream>

#include "../../tests/programs/common.hpp"

namespace {

using Clock = std::chrono::steady_clock;

double milliseconds_since(Clock::time_point start) {
    return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

double resident_megabytes() {
    const std::string status = read_file("/proc/self/status");
    return std::stod(status.substr(status.find("VmRSS:") + 6)) / 1000;
}

/// A buffer that grows would leave glibc's malloc with higher thresholds, which speed the driver up
/// by as much as the file is large.
std::string read_at_once(const std::string& path) {
    std::string content(std::filesystem::exists(path) ? std::filesystem::file_size(path) : 0, '\0');
    std::ifstream(path, std::ios::binary)
        .read(content.data(), static_cast<std::streamsize>(content.size()));
    return content;
}

class Bench {
public:
    cl_program build(const std::string& way, const std::string& content,
                     const std::string& options) const {
        if (way == "boost") {
#ifdef BOOST_COMPUTE_USE_OFFLINE_CACHE
            const auto made = boost::compute::program::build_with_source(
                content, boost::compute::context(machine_.context), options);
            clRetainProgram(made.get());
            return made.get();
#else
            throw std::runtime_error("this build has no Boost.Compute");
#endif
        }
        const char* text = content.c_str();
        const size_t size = content.size();
        cl_int status = CL_SUCCESS;
        const auto* bytes = reinterpret_cast<const unsigned char*>(text);
        cl_program program =
            way == "binary"
                ? clCreateProgramWithBinary(machine_.context, 1, machine_.devices.data(), &size,
                                            &bytes, nullptr, &status)
            : way == "library"
                ? clcacheCreateProgramWithSource(machine_.context, 1, &text, &size, &status)
                : clCreateProgramWithSource(machine_.context, 1, &text, &size, &status);
        check(status, "creating the program");
        check(
            clBuildProgram(program, 1, machine_.devices.data(), options.c_str(), nullptr, nullptr),
            "clBuildProgram");
        return program;
    }

    std::vector<cl_kernel> first_results(cl_program program) {
        std::vector<cl_kernel> kernels(4096);
        cl_uint count = 0;
        check(clCreateKernelsInProgram(program, 4096, kernels.data(), &count),
              "clCreateKernelsInProgram");
        kernels.resize(count);
        if (!runs_kernels_) return kernels;
        for (cl_kernel kernel : kernels) {
            check(clSetKernelArg(kernel, 0, sizeof(cl_mem), &buffer_), "clSetKernelArg");
            launch(kernel, 256);
        }
        check(clEnqueueReadBuffer(queue_, buffer_, CL_TRUE, 0, sizeof(float), numbers_.data(), 0,
                                  nullptr, nullptr),
              "the read");
        return kernels;
    }

    /// The fastest of many batches, as what else runs can only add time.
    double later_launches(cl_kernel kernel, size_t items) const {
        constexpr int batch = 50;
        double best = 1e30;
        for (const auto begun = Clock::now(); milliseconds_since(begun) < 400;) {
            const auto start = Clock::now();
            for (int i = 0; i < batch; ++i) launch(kernel, items);
            clFinish(queue_);
            best = std::min(best, milliseconds_since(start) * 1000 / batch);
        }
        return best;
    }

    double generate(int programs) const {
        double early = 0;
        for (int i = 0; i < programs; ++i) {
            if (i == programs / 10) early = resident_megabytes();
            cl_program program = build(
                "source", "kernel void k(global int* x) { x[0] = " + std::to_string(i) + "; }", "");
            clReleaseKernel(clCreateKernel(program, "k", nullptr));
            clReleaseProgram(program);
        }
        return resident_megabytes() - early;
    }

private:
    void launch(cl_kernel kernel, size_t items) const {
        const size_t group = 64;
        check(
            clEnqueueNDRangeKernel(queue_, kernel, 1, nullptr, &items, &group, 0, nullptr, nullptr),
            "the launch");
    }

    Machine machine_;
    std::vector<float> numbers_ = std::vector<float>(size_t{1} << 20, 0.5F);
    bool runs_kernels_ = machine_.runs_kernels();
    cl_command_queue queue_ =
        runs_kernels_ ? clCreateCommandQueue(machine_.context, machine_.devices[0], 0, nullptr)
                      : nullptr;
    cl_mem buffer_ = runs_kernels_
                         ? clCreateBuffer(machine_.context, CL_MEM_COPY_HOST_PTR,
                                          numbers_.size() * sizeof(float), numbers_.data(), nullptr)
                         : nullptr;
};

double measure(std::vector<std::string> words) {
    words.resize(4);
    const std::string& way = words[0];
    if (way == "context") {
        const Machine machine;
        return resident_megabytes();
    }
    Bench bench;
    if (way == "generate") return bench.generate(std::stoi(words[1]));
    const std::string content = read_at_once(words[1]);
    const auto start = Clock::now();
    if (way.starts_with("all-")) {
        std::string source;
        for (int i = 0; !(source = read_file(words[1] + std::to_string(i))).empty(); ++i)
            bench.first_results(bench.build(way.substr(4), source, words[2]));
        return milliseconds_since(start);
    }
    const std::vector<cl_kernel> kernels = bench.first_results(bench.build(way, content, words[2]));
    const double first = milliseconds_since(start);
    return way == "launches" ? bench.later_launches(kernels.at(0), std::stoul(words[3])) : first;
}

}  // namespace

int main(int count, char** words) try {
    std::printf("%f\n", measure({words + 1, words + count}));
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
