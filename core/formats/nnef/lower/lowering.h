#pragma once

#include "core/builder/formulas.h"
#include "core/formats/nnef/lower/sliding.h"
#include "core/lowering/node_lowering.h"

namespace axiscope::nnef_format {

/// A call of a known operation that is being lowered. An argument that it leaves out has its default.
class OperationCall {
public:
    explicit OperationCall(NodeLowering& lowering);

    NodeLowering& node() const { return node_; }
    Term operator[](size_t index) const { return node_.term(index); }
    /// The first `count` inputs, each with the largest rank among them: NNEF broadcasts from the first axis on.
    /// Their numbers get one type, as in tract.
    Terms aligned(size_t count) const;
    /// `function` of the first two inputs, aligned.
    Term binary(ops::Binary::Function function) const;

    int64_t integer(std::string_view name) const { return argument<int64_t>(node_.source(), name); }
    double real(std::string_view name) const { return argument<double>(node_.source(), name); }
    Dims integers(std::string_view name) const { return argument<Dims>(node_.source(), name); }
    /// An argument that tract may compute, as a list of int64. It is then the input `index`.
    Term extents(std::string_view name, size_t index) const;
    std::string word(std::string_view name) const { return argument<std::string>(node_.source(), name); }
    bool holds(std::string_view name) const { return word(name) == "true"; }

private:
    NodeLowering& node_;
};

void addArithmeticLowerings(LoweringTable& table);
void addQuantizationLowerings(LoweringTable& table);
void addRegionLowerings(LoweringTable& table);
void addShapeLowerings(LoweringTable& table);
void addTractLowerings(LoweringTable& table);
void addWindowLowerings(LoweringTable& table);

/// A warning for each operation whose values the specification fixes only in part.
std::vector<Finding> findOpenValues(const Graph& source);

/// Integers of any type and shape, as a list of int64.
Term asList(const Term& integers);
/// A bias as one value for each of `channels`; absent if it is left out or the number zero.
Term biasOf(const OperationCall& call, size_t index, int64_t channels);
Term log2Of(const Term& x);
/// `x` over `scale + bias`, but over no less than `epsilon`.
Term normalized(const OperationCall& call, const Term& x, const Term& scale);

} // namespace axiscope::nnef_format
