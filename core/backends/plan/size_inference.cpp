#include "core/backends/plan/size_inference.h"

#include "core/composites/decompose.h"
#include "core/ir/patch.h"
#include "core/ir/traversal.h"
#include "core/ops/binary.h"
#include "core/run/input_space.h"
#include "core/support/text.h"

namespace axiscope::code {
namespace {

/// Returns the inputs' symbols, in the sequence in which they first appear.
std::vector<std::string> nameOpenExtents(Graph& graph)
{
    std::vector<std::string> symbols;
    for (const VariableIds inputs = graph.body().inputs; const VariableId id : inputs) {
        Variable input = graph.variable(id);
        for (size_t axis = 0; axis < input.info.rank().value_or(0); ++axis) {
            Extent& extent = (*input.info.shape)[axis];
            if (!extent.isKnown())
                extent = Extent::symbol(fmt::format("{}[{}]", input.name, axis));
            // The exported interface has only valid text.
            if (const auto name = extent.symbolName())
                extent = Extent::symbol(printable(*name));
            std::set<std::string> names;
            extent.collectSymbols(names);
            std::ranges::copy_if(names, std::back_inserter(symbols),
                                 [&](const std::string& name) { return std::ranges::count(symbols, name) == 0; });
        }
        graph.put(std::move(input));
    }
    return symbols;
}

class SizeInference {
public:
    SizeInference(Graph& graph, const std::vector<std::string>& symbols, SizeTable* table)
        : graph_(graph), symbols_(symbols.begin(), symbols.end()), table_(table)
    {
    }

    void infer(const Node& node)
    {
        std::shared_ptr<const Problem> problem = node.problem;
        const bool hasRule = !problem && node.bodies.empty();
        TensorInfos results = hasRule ? inferOrExplain(node.op, graph_.operands(node), problem) : TensorInfos();
        if (hasRule && !problem)
            followDivision(node, results);
        for (size_t i = 0; i < node.outputs.size(); ++i) {
            if (node.outputs[i] == VariableId::None)
                continue;
            Variable output = graph_.variable(node.outputs[i]);
            const auto rank = output.info.rank();
            output.info = hasRule ? results[i].completedBy({output.info.type, rank ? MaybeShape(*rank) : std::nullopt})
                                  : withoutOtherSymbols(output.info);
            output.declared = nullptr;
            if (table_ != nullptr)
                settle(output.info, placeOf(node));
            graph_.put(std::move(output));
        }
        if (table_ != nullptr && problem != node.problem)
            graph_.setProblem(node.id, problem);
    }

private:
    /// Exporters write Python's `//` as a division that truncates, which has a formula only while nothing is negative.
    void followDivision(const Node& node, TensorInfos& results)
    {
        const auto* binary = node.op.as<ops::Binary>();
        if (binary == nullptr || binary->function != ops::Binary::Function::Div || !isInteger(results[0].type) ||
            results[0].count() != 1 || results[0].elements || results[0].value.isPresent())
            return;
        const Extent dividend = graph_.info(node.input(0)).extents().value_or(Shape(1)).front();
        const Extent divisor = graph_.info(node.input(1)).extents().value_or(Shape(1)).front();
        if (!floorDiv(dividend, divisor).isKnown())
            return;
        results[0].elements = Shape{floorDiv(dividend, divisor)};
        if (table_ != nullptr) {
            table_->require({dividend, Requirement::Relation::IsAtLeast, 0}, placeOf(node));
            table_->require({divisor, Requirement::Relation::IsAtLeast, 1}, placeOf(node));
        }
    }

    TensorInfo withoutOtherSymbols(TensorInfo info) const
    {
        info.elements.reset();
        for (size_t axis = 0; axis < info.rank().value_or(0); ++axis) {
            std::set<std::string> names;
            (*info.shape)[axis].collectSymbols(names);
            if (!std::ranges::includes(symbols_, names))
                (*info.shape)[axis] = Extent();
        }
        return info;
    }

    void settle(TensorInfo& info, const std::string& place)
    {
        for (size_t axis = 0; axis < info.rank().value_or(0); ++axis) {
            Extent& extent = (*info.shape)[axis];
            if (extent = table_->withoutCases(extent, place); extent.isKnown())
                table_->require({extent, Requirement::Relation::IsAtLeast, 0}, place);
        }
        if (!info.elements)
            return;
        for (Extent& element : *info.elements)
            element = table_->withoutCases(element, place);
        if (const auto numbers = toDims(*info.elements); numbers && info.dims())
            info = TensorInfo::of(Tensor::of<int64_t>(*info.dims(), *numbers).cast(info.type));
    }

    Graph& graph_;
    std::set<std::string> symbols_;
    SizeTable* table_;
};

} // namespace

Graph withInferredSizes(Graph graph, SizeTable* table)
{
    if (!hasOpenSizes(graph))
        return graph;
    const std::vector<std::string> symbols = nameOpenExtents(graph);
    if (table != nullptr)
        *table = SizeTable(symbols);
    SizeInference inference(graph, symbols, table);
    for (const Graph before = graph; const NodeId id : nodesNeededFor(before, outputVariables(before.body())))
        inference.infer(before.node(id));
    return graph;
}

void requireUnstretchedNormalizations(const Graph& graph, SizeTable& table)
{
    const auto isOther = [](const Graph&, const Node& node) {
        return node.op.signature().category != Category::Normalization;
    };
    const Graph whole = withInferredSizes(graph);
    const Graph parts = withInferredSizes(decomposed(whole, isOther));
    for (const NodeId id : nodesNeededFor(whole, outputVariables(whole.body()))) {
        const Node& node = whole.node(id);
        if (isOther(whole, node) || parts.find(node.output()) == nullptr)
            continue;
        const MaybeShape own = knownShape(whole, node.output());
        const MaybeShape stretched = knownShape(parts, node.output());
        for (size_t axis = 0; own && stretched && axis < std::min(own->size(), stretched->size()); ++axis)
            table.require({(*own)[axis], Requirement::Relation::Equals, (*stretched)[axis]}, placeOf(node));
    }
}

SymbolValues exampleSizes(const Graph& graph)
{
    std::vector<InputSpace::Input> inputs;
    for (const VariableId input : graph.body().inputs)
        inputs.push_back({input, graph.info(input).shape.value_or(Shape()), roleOf(graph, input)});
    return InputSpace(graph, std::move(inputs)).extentsNear({1, 64, 8, 8});
}

} // namespace axiscope::code
