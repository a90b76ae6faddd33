#pragma once

#include "core/backends/kernels/printer.h"
#include "core/backends/webassembly/packing.h"

#include <set>

namespace axiscope::code::webassembly {

/// How the library in resources/webassembly computes a step, up to its epilogue.
struct LibraryCall {
    /// Lines of C++ that use the kernel's operands and an `Epilogue` named "epilogue".
    std::string statements;
    /// The library's headers that the statements need.
    std::set<std::string> headers;
    /// The step's operands, with packed weights in place of the plain ones.
    std::vector<Binding> operands;
    Extent columns = 0;
    /// The columns come in groups of this many, which no vector may straddle.
    Extent groupColumns = 0;
    /// The most terms of one value that it keeps in its scratch memory.
    int64_t longestSum = 0;
};

/// Finds the steps that the library has a fast way for, and packs their weights.
class FastLayers {
public:
    /// `printer` is the one that prints the rest of the step, and so collects its sizes.
    FastLayers(Plan& plan, Printer& printer);

    std::optional<LibraryCall> callFor(const Plan::Step& step);

private:
    std::optional<LibraryCall> convolution(const Plan::Step& step);
    std::optional<LibraryCall> deconvolution(const Plan::Step& step);
    std::optional<LibraryCall> product(const Plan::Step& step);
    /// Packs the step's weights for `call`, as bytes if both operands are quantized. Gives the library's name for them.
    std::string packRight(const Plan::Step& step, const Matrices& matrices, LibraryCall& call);
    bool suitsWinograd(const Plan::Step& step) const;

    Plan& plan_;
    Printer& printer_;
    Packer packer_;
    /// The plan's graph without fused nodes, if it has bytes at all.
    std::optional<Graph> unfused_;
};

} // namespace axiscope::code::webassembly
