// CLBlast: a few routines.
#include <clblast_c.h>

#include "../programs/common.hpp"

int main() {
    const Machine machine;
    constexpr size_t n = 64;
    std::vector<float> numbers(n * n);
    for (size_t i = 0; i < numbers.size(); ++i) numbers[i] = static_cast<float>(i % 7);
    const size_t bytes = numbers.size() * sizeof(float);
    const auto buffer = [&] {
        return clCreateBuffer(machine.context, CL_MEM_COPY_HOST_PTR, bytes, numbers.data(),
                              nullptr);
    };
    cl_mem a = buffer();
    cl_mem b = buffer();
    cl_mem c = buffer();
    cl_command_queue queue = clCreateCommandQueue(machine.context, machine.devices[0], 0, nullptr);
    const auto show = [&](CLBlastStatusCode status, const char* routine) {
        check(status, routine);
        check(clEnqueueReadBuffer(queue, c, CL_TRUE, 0, bytes, numbers.data(), 0, nullptr, nullptr),
              "the read");
        std::printf("%s %g %g\n", routine, numbers[0], numbers[5]);
    };
    constexpr auto rows = CLBlastLayoutRowMajor;
    constexpr auto as_is = CLBlastTransposeNo;
    show(CLBlastSaxpy(n, 2, a, 0, 1, c, 0, 1, &queue, nullptr), "axpy");
    show(CLBlastSscal(n, 3, c, 0, 1, &queue, nullptr), "scal");
    show(CLBlastSdot(n, c, 0, a, 0, 1, b, 0, 1, &queue, nullptr), "dot");
    show(CLBlastSgemv(rows, as_is, n, n, 1, a, 0, n, b, 0, 1, 0, c, 0, 1, &queue, nullptr), "gemv");
    show(
        CLBlastSgemm(rows, as_is, as_is, n, n, n, 1, a, 0, n, b, 0, n, 0, c, 0, n, &queue, nullptr),
        "gemm");
}
