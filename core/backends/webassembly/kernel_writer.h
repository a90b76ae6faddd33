#pragma once

#include "core/backends/kernels/printer.h"
#include "core/backends/webassembly/fast_layers.h"

namespace axiscope::code::webassembly {

/// Prints the bodies of the C++ functions for steps, on vectors where that is possible.
class KernelWriter {
public:
    KernelWriter();

    /// It has the sizes and the routines that the bodies need.
    Printer& printer() { return printer_; }

    /// Prints a step as loops over its output, of which the threads share one.
    std::string plain(const Kernel& kernel);
    /// Prints a step as an epilogue and a call of the library. `lastExtent` is that of the output's last axis in
    /// memory.
    std::string fast(const Plan::Step& step, const LibraryCall& call, const Extent& lastExtent);

private:
    /// `shared` is the loop that covers only a thread's range, if any does.
    std::string loops(const Kernel& kernel, const Kernel::Loop* shared, size_t depth);
    /// On floats, except for the loops that add up or compare neighbouring values.
    std::string folding(const Block& block, size_t depth);
    /// With `vectorOffsets`, on vectors.
    std::string statements(const Block& block, const std::optional<Indices>& vectorOffsets, size_t depth);
    std::string returning(const Formula& formula, const std::optional<Indices>& vectorOffsets, size_t depth);
    void useVectors(const std::optional<Indices>& vectorOffsets);

    Printer printer_;
};

} // namespace axiscope::code::webassembly
