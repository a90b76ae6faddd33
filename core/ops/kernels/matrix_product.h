#pragma once

#include <cstdint>

namespace axiscope::kernels {

/// A row-major matrix whose rows are `stride` elements apart.
template <class T>
struct Matrix {
    T* data;
    int64_t stride;
    bool transposed = false;
};

/// Adds `a` (`rows` by `depth`, once transposed) times `b` (`depth` by `columns`) to `result`, on one thread.
template <class T>
void addProduct(Matrix<const T> a, Matrix<const T> b, Matrix<T> result, int64_t rows, int64_t columns, int64_t depth);

} // namespace axiscope::kernels
