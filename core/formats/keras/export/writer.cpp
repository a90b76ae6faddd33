#include "core/composites/decompose.h"
#include "core/formats/keras/export/layer_writer.h"
#include "core/formats/keras/export/native_graph.h"
#include "core/formats/keras/keras.h"
#include "core/formats/keras/read/config_values.h"
#include "core/ir/source_operator.h"
#include "core/ir/traversal.h"
#include "core/ops/gather.h"
#include "core/ops/rearrange.h"
#include "core/ops/reduce.h"
#include "core/ops/slice.h"
#include "core/support/refusals.h"
#include "core/support/text.h"

#include <unordered_map>

namespace axiscope::keras_format {
namespace {

/// Writes a graph node by node, and collects the reasons why it can't.
class KerasWriter {
public:
    KerasWriter(const Graph& graph, Progress progress)
        : graph_(nativeGraph(graph, progress)), progress_(std::move(progress))
    {
        graph.forEachNode([&](const Node& node) {
            if (!node.name.empty() && !node.op.is<ops::Transpose>())
                givenNames_.insert(node.name);
        });
    }

    std::vector<std::string> write(const Path& path)
    {
        graph_.forEachVariable([&](const Variable& variable) {
            if (variable.info.value.isPresent())
                results_.constants[variable.id] = variable.info.value.transient();
        });
        const Body& body = graph_.body();
        std::vector<size_t> inputs;
        for (const VariableId input : body.inputs)
            inputs.push_back(addInput(graph_.variable(input)));
        writeNodes();
        refuseWhatIsNeeded(outputVariables(body));
        for (const Body::Output& output : body.outputs) {
            if (results_.constants.contains(output.variable))
                refusals_.add("the output " + quote(output.name), "It is a constant, which no layer of Keras gives.");
        }
        refusals_.throwIfAny("Keras", "Export it as ONNX, which can express more.");
        std::vector<size_t> outputs;
        for (const Body::Output& output : body.outputs)
            outputs.push_back(addOutput(output, outputs));
        return model_.write(inputs, outputs, path, progress_);
    }

private:
    size_t addInput(const Variable& input)
    {
        const Shape shape = input.info.shape.value_or(Shape());
        if (shape.empty() || !isComputable(input.info.type))
            refusals_.add("the input " + quote(input.name), "Keras needs numbers with a known rank of at least 1.");
        const size_t index = model_.add(
            {"InputLayer", input.name, {{"batch_shape", jsonOf(shape)}, {"dtype", nameOf(input.info.type)}}});
        results_.tensors[input.id] = {index};
        return index;
    }

    /// Keras names an output after its layer, so a layer that has to keep another name is followed by an Identity.
    size_t addOutput(const Body::Output& output, const std::vector<size_t>& earlier)
    {
        const ElementType type = graph_.info(output.variable).type;
        if (!results_.tensors.contains(output.variable))
            fail("Nothing produces the output {}.", quote(output.name));
        const KerasTensor tensor = results_.tensors.at(output.variable);
        ModelWriter::Entry& entry = model_.entry(tensor.layer);
        const bool isNamed = namedLayers_.contains(tensor.layer) && entry.name != output.name;
        if (isNamed || tensor.output != 0 || entry.type == "InputLayer" ||
            std::ranges::count(earlier, tensor.layer) > 0)
            return model_.add({"Identity", output.name, {{"dtype", policyFor(type)}}, Json::array({tensor})});
        entry.name = output.name;
        return tensor.layer;
    }

    void writeNodes()
    {
        for (size_t written = 0; const NodeId id : schedule(graph_).nodes) {
            progress_.report(++written, graph_.nodeCount());
            const Node& node = graph_.node(id);
            try {
                writeNode(node);
            } catch (const Diagnostic& diagnostic) {
                causes_[id] = diagnostic.cause();
                for (const VariableId output : node.outputs)
                    sources_[output] = node.inputs;
            }
        }
    }

    void writeNode(const Node& node)
    {
        const auto isKnown = [&](VariableId id) { return id == VariableId::None || results_.constants.contains(id); };
        if (node.problem)
            throw Diagnostic(node.problem->cause);
        if (node.op.is<SourceOperator>())
            fail("It is still in its framework's own form.");
        if (std::ranges::all_of(node.outputs, isKnown))
            return;
        if (!node.bodies.empty())
            fail("A Keras file holds no loops or branches, except as Python code.");
        if (std::ranges::all_of(node.inputs, isKnown))
            return fold(node);
        requireExactTypes(node);
        const size_t first = model_.size();
        LayerWriter writer(graph_, node, model_, results_);
        if (!writeWindowOperator(writer) && !writeLayerOperator(writer) && !writeElementwiseOperator(writer) &&
            !writeDataOperator(writer) && !writeResizeOperator(writer))
            fail("Keras has no such layer or operation.");
        for (const VariableId output : node.outputs)
            sources_[output] = writer.usedInputs();
        nameAfter(node, first);
    }

    /// Keras' rules of promotion turn uint64 into uint32 wherever an operation computes, except in a sum.
    void requireExactTypes(const Node& node) const
    {
        const auto isUInt64 = [&](VariableId id) {
            return id != VariableId::None && graph_.info(id).type == ElementType::UInt64;
        };
        const bool onlyMoves = node.op.signature().category == Category::Shape ||
                               isOneOf<ops::Transpose, ops::Slice, ops::Split, ops::Gather, ops::Concat>(graph_, node);
        const bool sums =
            node.op.is<ops::Reduce>() && node.op.as<ops::Reduce>()->function == ops::Reduce::Function::Sum;
        if (!onlyMoves && !sums && std::ranges::any_of(node.inputs, isUInt64))
            fail("Keras computes uint64 in 32 bits. Use int64 instead.");
    }

    /// Of the layers that a node became, the one that does its work takes its name.
    void nameAfter(const Node& node, size_t first)
    {
        std::optional<size_t> chosen;
        for (size_t index = first; index < model_.size(); ++index) {
            const auto isMain = [&](size_t at) {
                return !model_.entry(at).weights.empty() || model_.entry(at).config.contains("pool_size");
            };
            if (!chosen || !isMain(*chosen))
                chosen = index;
        }
        if (chosen && !node.name.empty()) {
            model_.entry(*chosen).name = node.name;
            if (givenNames_.contains(node.name))
                namedLayers_.insert(*chosen);
        }
    }

    /// Unlike the pass, this has no limit on the size, since Keras has no layer without a computed input.
    void fold(const Node& node)
    {
        std::vector<Tensor> inputs;
        inputs.reserve(node.inputs.size());
        for (const VariableId input : node.inputs)
            inputs.push_back(input == VariableId::None ? Tensor() : results_.constants.at(input));
        const std::vector<Tensor> outputs = node.op.evaluate(inputs, node.outputs.size(), progress_);
        for (size_t i = 0; i < node.outputs.size(); ++i) {
            if (node.outputs[i] != VariableId::None)
                results_.constants[node.outputs[i]] = outputs[i];
        }
    }

    /// A node that can't be written does no harm if nothing needs it, as where it only computes a known shape.
    void refuseWhatIsNeeded(VariableIds open)
    {
        std::set<VariableId> seen{VariableId::None};
        std::set<NodeId> refused;
        while (!open.empty()) {
            const VariableId id = open.back();
            open.pop_back();
            if (!seen.insert(id).second || results_.constants.contains(id))
                continue;
            if (const NodeId producer = graph_.variable(id).producer; causes_.contains(producer))
                refused.insert(producer);
            std::ranges::copy(sources_[id], std::back_inserter(open));
        }
        for (const NodeId id : refused)
            refusals_.add(placeOf(graph_.node(id)), causes_.at(id));
    }

    const Graph graph_;
    Progress progress_;
    ModelWriter model_;
    LayerWriter::Results results_;
    /// For each variable, those whose tensors it was made from.
    std::unordered_map<VariableId, VariableIds> sources_;
    std::map<NodeId, std::string> causes_;
    /// The names of the user's nodes, as opposed to those that rewriting made, and the layers that bear them.
    std::set<std::string> givenNames_;
    std::set<size_t> namedLayers_;
    Refusals refusals_;
};

} // namespace

std::vector<std::string> writeCanonical(const Graph& graph, const Path& path, const Progress& progress)
{
    std::vector<std::string> notices = KerasWriter(graph, progress).write(path);
    if (path.extension() != ".keras")
        notices.emplace_back("Keras loads this file only under a name that ends in .keras.");
    return notices;
}

} // namespace axiscope::keras_format
