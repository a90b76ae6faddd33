#pragma once

#include "core/ir/shape.h"

namespace axiscope {

/// The bytes of one tensor. Those of all tensors together are capped, since Linux grants more memory than it has and
/// then kills the process that uses it.
class TensorMemory {
public:
    TensorMemory() = default;
    /// Left unfilled, since kernels are about to overwrite it. `dims` is for the diagnostic.
    TensorMemory(int64_t bytes, const Dims& dims);

    /// Throws unless so many more bytes fit under the cap. For tables that grow with a tensor's shape.
    static void requireRoom(int64_t bytes, const Dims& dims);

    std::byte* get() const { return bytes_.get(); }

private:
    struct Release {
        int64_t count;
        void operator()(const std::byte* bytes) const;
    };
    std::unique_ptr<std::byte, Release> bytes_{nullptr, Release{0}};
};

} // namespace axiscope
