#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace axiscope {

/// A stretch of a sequence in which every element equals the one a period later. It holds two periods or more.
struct Repetition {
    size_t begin = 0;
    size_t end = 0;
    size_t period = 0;
};

/// Finds the repetitions that can't be lengthened, each with its shortest period. The longest comes first, and they may
/// overlap.
std::vector<Repetition> findRepetitions(const std::vector<uint64_t>& sequence);

} // namespace axiscope
