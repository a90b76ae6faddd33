#include "core/ops/kernels/matrix_product.h"

#include "core/support/diagnostic.h"

#include <cblas.h>

#include <algorithm>
#include <limits>

namespace axiscope::kernels {
namespace {

blasint narrow(int64_t size)
{
    if (size > std::numeric_limits<blasint>::max())
        fail("A matrix with a side of {} is too large to multiply.", size);
    return static_cast<blasint>(size);
}

template <class T>
T at(const Matrix<const T>& matrix, int64_t row, int64_t column)
{
    return matrix.transposed ? matrix.data[column * matrix.stride + row] : matrix.data[row * matrix.stride + column];
}

} // namespace

template <class T>
void addProduct(Matrix<const T> a, Matrix<const T> b, Matrix<T> result, int64_t rows, int64_t columns, int64_t depth)
{
    if (std::min({rows, columns, depth}) == 0)
        return;
    if constexpr (std::is_floating_point_v<T>) {
        // One thread keeps results the same on every machine, and leaves a core to the window.
        [[maybe_unused]] static const bool configured = (openblas_set_num_threads(1), true);
        const auto multiply = [&](auto gemm) {
            gemm(CblasRowMajor, a.transposed ? CblasTrans : CblasNoTrans, b.transposed ? CblasTrans : CblasNoTrans,
                 narrow(rows), narrow(columns), narrow(depth), 1, a.data, narrow(a.stride), b.data, narrow(b.stride), 1,
                 result.data, narrow(result.stride));
        };
        if constexpr (std::is_same_v<T, float>)
            multiply(cblas_sgemm);
        else
            multiply(cblas_dgemm);
    } else {
        for (int64_t i = 0; i < rows; ++i) {
            for (int64_t k = 0; k < depth; ++k) {
                for (int64_t j = 0; j < columns; ++j)
                    result.data[i * result.stride + j] += at(a, i, k) * at(b, k, j);
            }
        }
    }
}

template void addProduct(Matrix<const float>, Matrix<const float>, Matrix<float>, int64_t, int64_t, int64_t);
template void addProduct(Matrix<const double>, Matrix<const double>, Matrix<double>, int64_t, int64_t, int64_t);
template void addProduct(Matrix<const int64_t>, Matrix<const int64_t>, Matrix<int64_t>, int64_t, int64_t, int64_t);
template void addProduct(Matrix<const uint64_t>, Matrix<const uint64_t>, Matrix<uint64_t>, int64_t, int64_t, int64_t);

} // namespace axiscope::kernels
