#pragma once

#include "core/formats/format.h"
#include "core/formats/nnef/read/container.h"
#include "core/formats/nnef/read/quantization.h"

namespace axiscope::nnef_format {

/// What the files beside the text say of its tensors: the variables' values, and graph.quant. Whatever is unusable
/// becomes a finding, so that the graph is still drawn.
class Variables {
public:
    struct Stored {
        Tensor values;
        /// Set if the values are integers that stand for reals. Blocks of them come as a matrix.
        std::optional<LinearQuantization> quantization;
    };

    Variables(Container& container, bool isFromTract, std::vector<Finding>& findings);

    /// The values of a variable whose file is unusable fail when they are computed with.
    Stored load(const std::string& name, const std::string& label, ElementType type, const Dims& dims);
    bool isQuantized(const std::string& name) const { return quantization_.contains(name); }
    /// Empty unless graph.quant has a usable entry for the tensor, and `load` hasn't decoded it by that entry.
    std::optional<LinearQuantization> roundingOf(const std::string& name);

private:
    struct Reported {
        size_t finding = 0;
        std::string firstCause;
        size_t others = 0;
    };

    Stored read(const Member& file, const std::string& name, ElementType type, const Dims& dims);
    void report(Finding::Rank rank, const std::string& kind, const Diagnostic& refusal);

    Container& container_;
    bool isFromTract_;
    std::vector<Finding>& findings_;
    std::map<std::string, SyntaxNode> quantization_;
    std::set<std::string> decoded_;
    std::map<std::string, Reported> reported_;
};

} // namespace axiscope::nnef_format
