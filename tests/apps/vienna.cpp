// ViennaCL: vector and matrix operations.
#define VIENNACL_WITH_OPENCL
#include <cstdio>
#include <viennacl/linalg/inner_prod.hpp>
#include <viennacl/linalg/norm_2.hpp>
#include <viennacl/linalg/prod.hpp>
#include <viennacl/matrix.hpp>
#include <viennacl/vector.hpp>

int main() {
    try {
        const viennacl::vector<float> x = viennacl::scalar_vector<float>(256, 2);
        const viennacl::vector<float> y = x * 3.0F + x;
        const viennacl::matrix<float> a = viennacl::scalar_matrix<float>(256, 256, 0.5F);
        const viennacl::vector<float> z = viennacl::linalg::prod(a, y);
        const float dot = viennacl::linalg::inner_prod(x, y);
        const float norm = viennacl::linalg::norm_2(z);
        std::printf("%g %g\n", dot, norm);
    } catch (const std::exception& error) {
        std::fprintf(stderr, "%s\n", error.what());
        return 1;
    }
}
