#pragma once

#include "core/backends/kernels/printer.h"
#include "core/backends/webassembly/fast_layers.h"

namespace axiscope::code::webassembly {

/// Prints steps as C++ functions of their operands, their output and their sizes, on vectors where that is possible.
class KernelWriter {
public:
    struct Function {
        /// Its own name is `Definitions::self`.
        std::string definition;
        Shape sizes;
    };

    KernelWriter();

    Printer& printer() { return printer_; }

    /// Prints a step as loops over its output.
    Function plain(const Kernel& kernel);
    /// Prints a step as an epilogue and a call of the library. `lastExtent` is that of the output's last axis in
    /// memory.
    Function fast(const Plan::Step& step, const LibraryCall& call, const Extent& lastExtent);
    /// The definitions of the routines that the functions printed so far call.
    std::string takeRoutines() { return printer_.takeRoutines(); }

private:
    Function function(const Kernel& kernel, const std::string& body);
    /// The formula's statements, and the store of its result. With `vectorOffsets`, on vectors.
    std::string storing(const Formula& formula, const Expression& position, const std::optional<Indices>& vectorOffsets,
                        size_t depth);

    Printer printer_;
};

} // namespace axiscope::code::webassembly
