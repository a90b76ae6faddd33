#pragma once

#include "core/backends/kernels/printer.h"
#include "core/backends/plan/plan.h"

#include <map>
#include <tuple>

namespace axiscope::code::webassembly {

/// How the library in resources/webassembly computes a step, up to its epilogue.
struct LibraryCall {
    /// Lines of C++ that use the kernel's operands and an `Epilogue` named "epilogue".
    std::string statements;
    /// The library's header that the statements need.
    std::string header;
    /// The step's operands, with packed weights in place of the plain ones.
    std::vector<Binding> operands;
    Extent columns = 0;
    /// The columns come in groups of this many, which no vector may straddle.
    Extent groupColumns = 0;
    /// The most terms that it adds up for one value.
    Extent longestSum = 0;
};

/// Finds the steps that the library has a fast way for, and packs their weights.
class FastLayers {
public:
    /// `printer` is the one that prints the rest of the step, and so collects its sizes.
    FastLayers(Plan& plan, Printer& printer) : plan_(plan), printer_(printer) {}

    std::optional<LibraryCall> callFor(const Plan::Step& step);

private:
    /// Matrices of one size within a weight. An element's offset is the sum of its row's and its column's.
    struct Matrices {
        int64_t count = 1;
        /// The offset of each row, for one matrix after the other. -1 stands for a row of zeros.
        Dims rows;
        Dims columns;

        int64_t depth() const { return std::ssize(rows) / count; }
        auto operator<=>(const Matrices&) const = default;
    };

    std::optional<LibraryCall> convolution(const Plan::Step& step);
    std::optional<LibraryCall> deconvolution(const Plan::Step& step);
    std::optional<LibraryCall> product(const Plan::Step& step);
    /// The weight, rearranged as [matrix][panel][row][width].
    Binding packed(Binding weight, const Matrices& matrices, int64_t width);

    Plan& plan_;
    Printer& printer_;
    /// Steps share weights, as those of a recurrent layer do.
    std::map<std::tuple<Binding, Matrices, int64_t>, Binding> packed_;
};

} // namespace axiscope::code::webassembly
