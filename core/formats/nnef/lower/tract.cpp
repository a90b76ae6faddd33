// The operations that tract, an inference engine, adds to NNEF. Its others are drawn as unknown.
#include "core/formats/nnef/lower/lowering.h"
#include "core/formats/nnef/read/signatures.h"
#include "core/ops/gather.h"
#include "core/ops/generate.h"
#include "core/ops/matmul.h"
#include "core/ops/normalization.h"
#include "core/ops/rearrange.h"
#include "core/ops/slice.h"
#include "core/support/text.h"

namespace axiscope::nnef_format {
namespace {

ElementType datumType(const OperationCall& call, std::string_view name)
{
    const ElementType type = datumTypeNamed(call.word(name));
    if (!isComputable(type))
        call.node().decline("the type " + quote(call.word(name)));
    return type;
}

int64_t onlyAxis(const OperationCall& call)
{
    const Dims axes = call.integers("axes");
    if (axes.size() != 1)
        call.node().decline("other than one axis");
    return axes.front();
}

/// A letter that only the output has is a new axis of extent 1.
Term lowerEinsum(const OperationCall& call)
{
    std::string equation = call.word("expr");
    std::erase(equation, ' ');
    const size_t arrow = equation.find("->");
    if (arrow == std::string::npos || !call.word("output").empty())
        call.node().decline(arrow == std::string::npos ? "an equation without an output" : "a type for its output");
    Dims added;
    std::string kept = equation.substr(0, arrow + 2);
    for (size_t i = arrow + 2; i < equation.size(); ++i) {
        if (equation.find(equation[i]) < arrow)
            kept += equation[i];
        else
            added.push_back(static_cast<int64_t>(i - arrow - 2));
    }
    Terms operands = call.node().terms();
    for (Term& operand : operands)
        operand = operand.cast(datumType(call, "acc"));
    return operands.front().then(ops::Einsum{kept}, {operands.begin() + 1, operands.end()}).unsqueezed(added);
}

/// With a negative stride, it starts at the end of the axis and stops at `modulo`.
Term lowerDownsample(const OperationCall& call)
{
    const int64_t axis = call.integer("axis");
    const int64_t stride = call.integer("stride");
    const int64_t first = call.integer("modulo");
    if (first < 0)
        fail("The argument \"modulo\" can't be negative.");
    return stride < 0 ? call[0].sliced(axis, -1, first == 0 ? -openEnd : first - 1, stride)
                      : call[0].sliced(axis, first, openEnd, stride);
}

Term scattered(const OperationCall& call, bool blocks)
{
    const size_t combination = choiceIndex("reduction", call.word("reduction"), ops::Scatter::combinationNames);
    return call[0].then(
        ops::Scatter{blocks, blocks ? 0 : call.integer("axis"), static_cast<ops::Scatter::Combination>(combination)},
        {call[1].cast(ElementType::Int64), call[2]});
}

/// The reader makes these two of a symbol and of an array, where the text computes with them.
void addExtentLowerings(LoweringTable& table)
{
    table.add("tract_symbol", [](NodeLowering& node) {
        if (!node.hasInput(0))
            node.decline("a symbol that is no input's extent");
        const Term extent = node.term(0).extent(node.required<int64_t>("axis"));
        return ((extent - static_cast<double>(node.integer("plus", 0))) / static_cast<double>(node.integer("times", 1)))
            .squeezed({0});
    });
    table.add("tract_list", [](NodeLowering& node) {
        Terms items = node.terms();
        if (std::ranges::any_of(items, [](const Term& item) { return !isInteger(item.type()); }))
            node.decline("items that are no integers");
        std::ranges::transform(items, items.begin(), asList);
        return concatenated(items, 0);
    });
    table.add("tract_core_shape_of", [](const OperationCall& call) { return call[0].extents(); });
    table.add("tract_core_range", [](const OperationCall& call) {
        Terms in = call.aligned(3);
        for (Term& bound : in)
            bound = bound.reshaped({});
        return in[0].then(ops::Range(), {in[1], in[2]});
    });
}

void addFunctionLowerings(LoweringTable& table)
{
    using U = ops::Unary::Function;
    using B = ops::Binary::Function;
    for (const auto& entry : {std::pair("recip", U::Reciprocal),
                              {"tract_core_bitnot", U::BitNot},
                              {"tract_core_erf", U::Erf},
                              {"tract_core_hard_swish", U::HardSwish},
                              {"tract_core_is_nan", U::IsNaN},
                              {"tract_core_round_even", U::Round}})
        table.add(entry.first, [entry](const OperationCall& call) { return call[0].unary(entry.second); });
    for (const auto& entry : {std::pair("tract_core_bitand", B::BitAnd),
                              {"tract_core_bitor", B::BitOr},
                              {"tract_core_bitxor", B::BitXor},
                              {"tract_core_xor", B::Xor}})
        table.add(entry.first, [entry](const OperationCall& call) { return call.binary(entry.second); });
    table.add("tract_core_cast", [](const OperationCall& call) {
        // What graph.quant lists is computed in reals, as in the standard operations.
        return call[0].cast(call.node().attribute("quantized") != nullptr ? ElementType::Float32
                                                                          : datumType(call, "to"));
    });
    table.add("tract_core_einsum", lowerEinsum);
    table.add("tract_core_log_softmax",
              [](const OperationCall& call) { return call[0].then(ops::Softmax{true, onlyAxis(call)}); });
    table.add("tract_core_product_reduce", [](const OperationCall& call) {
        return call[0].reduced(ops::Reduce::Function::Product, call.integers("axes"));
    });
    table.add("tract_core_argmax_reduce_last tract_core_argmin_reduce_last", [](const OperationCall& call) {
        const bool largest = call.node().source().type == "tract_core_argmax_reduce_last";
        return call[0].then(ops::ArgExtreme{.largest = largest, .axis = onlyAxis(call), .lastOfEqual = true});
    });
}

void addIndexLowerings(LoweringTable& table)
{
    const auto indices = [](const OperationCall& call) { return call[1].cast(ElementType::Int64); };
    table.add("tract_core_broadcast",
              [](const OperationCall& call) { return call[0].then(ops::Expand(), {call.extents("shape", 1)}); });
    table.add("tract_core_downsample", lowerDownsample);
    table.add("tract_core_dyn_slice", [](const OperationCall& call) {
        return call[0].then(ops::Slice(), {asList(call[1]), asList(call[2]), Dims{call.integer("axis")}});
    });
    table.add("tract_core_gather",
              [=](const OperationCall& call) { return call[0].gathered(call.integer("axis"), indices(call)); });
    table.add("tract_core_gather_elements", [=](const OperationCall& call) {
        return call[0].then(ops::GatherElements{call.integer("axis")}, {indices(call)});
    });
    table.add("tract_core_gather_nd", [=](const OperationCall& call) {
        return call[0].then(ops::GatherBlocks{call.integer("batch_dims")}, {indices(call)});
    });
    table.add("tract_core_scatter_elements", [](const OperationCall& call) { return scattered(call, false); });
    table.add("tract_core_scatter_nd", [](const OperationCall& call) { return scattered(call, true); });
    table.add("tract_core_trilu", [=](const OperationCall& call) {
        return call[0].then(ops::Triangle{call.holds("upper")}, {indices(call)});
    });
}

} // namespace

void addTractLowerings(LoweringTable& table)
{
    addExtentLowerings(table);
    addFunctionLowerings(table);
    addIndexLowerings(table);
}

} // namespace axiscope::nnef_format
