#include "core/targets/source_graph_editor.h"

#include "core/lowering/lowering.h"
#include "core/ops/convolution.h"
#include "core/ops/rearrange.h"
#include "core/ops/reshape.h"
#include "core/support/text.h"

namespace axiscope {
namespace {

constexpr size_t filterInput = 1;

/// Whether the node treats each cell alike, so that it doesn't matter how many there are.
bool ignoresExtents(const Node& node)
{
    const Category category = node.op.signature().category;
    const auto* convolution = node.op.as<ops::Convolution>();
    return category == Category::Arithmetic || category == Category::Activation || node.op.name() == "softmax" ||
           (convolution != nullptr && convolution->window.axes == std::vector<WindowAxis>(convolution->window.rank()));
}

std::optional<size_t> dataInputOf(const Node& node, const Patch& patch, const Node& windowed)
{
    const std::vector<Node>& added = patch.addedNodes();
    VariableId data = windowed.input(0);
    for (const Node* earlier = added.data(); earlier != &windowed; ++earlier)
        data = earlier->op.name() == "cast" && earlier->output() == data ? earlier->input(0) : data;
    const auto input = std::ranges::find(node.inputs, data);
    const Category category = windowed.op.signature().category;
    // The nodes after an im2col only give its columns the axes of an image, whatever their extents.
    const bool takesAnyExtents = windowed.op.is<ops::ImageToColumns>() ||
                                 ((category == Category::Layer || windowed.op.name().ends_with("_pool")) &&
                                  std::all_of(&windowed + 1, added.data() + added.size(), ignoresExtents));
    if (input == node.inputs.end() || patch.replacements().size() != 1 || windowed.outputs.size() != 1 ||
        !takesAnyExtents)
        return std::nullopt;
    return static_cast<size_t>(input - node.inputs.begin());
}

template <class Entries>
void appendEntries(Entries& all, Entries& more)
{
    std::ranges::move(more, std::back_inserter(all));
}

void removeUnreadConstants(Patch& patch, const VariableIds& candidates)
{
    for (const VariableId id : candidates) {
        if (patch.graph().constant(id) != nullptr)
            patch.remove(id);
    }
}

} // namespace

void WindowRequest::set(std::string_view name, const AttributeValue& value, const AttributeValue& usual)
{
    if (value != usual || findAttribute(op.values, name) != nullptr)
        setAttribute(op.values, name, value);
}

SourceGraphEditor SourceGraphEditor::trial() const
{
    SourceGraphEditor copy = *this;
    copy.givenNames_ = std::make_shared<std::set<std::string>>();
    copy.recording_ = nullptr;
    return copy;
}

Change SourceGraphEditor::record(const std::function<void()>& work)
{
    Change change;
    recording_ = &change;
    try {
        work();
    } catch (...) {
        recording_ = nullptr;
        throw;
    }
    recording_ = nullptr;
    return change;
}

const Dialect* SourceGraphEditor::dialectOf(const Node& node) const
{
    const auto* source = node.op.as<SourceOperator>();
    const Dialect* dialect = source == nullptr ? nullptr : findDialect(*dialects_, source->dialect);
    if (source != nullptr && (dialect == nullptr || !dialect->editSupport))
        fail("Axiscope doesn't know the operators of {}.", quote(source->dialect));
    return dialect;
}

Patch SourceGraphEditor::lower(const Node& node) const
{
    if (node.op.is<SourceOperator>())
        return lowerNode(graph_, node, *dialects_);
    Patch patch(graph_, node, {});
    const VariableIds outputs = patch.add(node.op, node.inputs, node.outputs.size(), node.bodies);
    for (size_t i = 0; i < outputs.size(); ++i)
        patch.replace(node.outputs[i], outputs[i]);
    return patch;
}

std::optional<LoweredWindow> SourceGraphEditor::windowOf(const Node& node) const
{
    const Patch patch = lower(node);
    const Node* windowed = windowNodeIn(patch);
    if (windowed == nullptr)
        return std::nullopt;
    const PlacedWindow placed = windowed->op.place(operandsIn(patch, *windowed)).value();
    return LoweredWindow{placed, dataInputOf(node, patch, *windowed)};
}

std::optional<Padding> SourceGraphEditor::paddingOf(const Node& node) const
{
    const Patch patch = lower(node);
    const Node* last = patch.addedNodes().empty() ? nullptr : &patch.addedNodes().back();
    if (last == nullptr || !last->op.is<ops::Pad>() || last->input(0) != node.input(0) ||
        !graph_.info(node.input(0)).shape)
        return std::nullopt;
    return last->op.as<ops::Pad>()->padding(operandsIn(patch, *last));
}

WindowPredicate SourceGraphEditor::acceptedWindows(const Node& node, const LoweredWindow& present) const
{
    return [accepts = dialectOf(node)->editSupport->acceptsWindow, op = node.op, addsNodes = present.data.has_value()](
               const PlacedWindow& placed) { return accepts(*op.as<SourceOperator>(), placed, addsNodes); };
}

LoweredWindow SourceGraphEditor::setWindow(NodeId id, const LoweredWindow& present, const WindowChoice& wanted)
{
    Node changed = node(id);
    const Dialect* dialect = dialectOf(changed);
    std::map<size_t, Tensor> constants;
    if (dialect == nullptr) {
        wanted.applyTo(changed.op, changed.inputs);
    } else {
        WindowRequest request{*changed.op.as<SourceOperator>(), graph_.operands(changed), present.choice().window,
                              nearestAccepted(present.place(wanted), acceptedWindows(changed, present))};
        request.op.windowOverride.clear();
        dialect->editSupport->writeWindow(request);
        changed.op = std::move(request.op);
        constants = std::move(request.constants);
    }
    change(std::move(changed));
    for (const auto& [input, values] : constants)
        setConstant(id, input, values);
    const auto written = windowOf(node(id));
    if (!written || written->choice().window.rank() != wanted.window.rank())
        fail("With these numbers, it would no longer be a window over the same axes.");
    return *written;
}

bool SourceGraphEditor::changeFilter(NodeId id, const LoweredWindow& present, const Dims& size,
                                     const std::function<Tensor(const Tensor&, const Dims&)>& change)
{
    const Node& own = node(id);
    if (!present.hasWeights() || own.input(filterInput) == VariableId::None)
        return false;
    const Tensor filter = graph_.info(own.input(filterInput)).value;
    if (!filter.isPresent() || filter.rank() != size.size() + 2)
        throw Diagnostic("This needs a filter of another size, but its filter is computed.",
                         "Export the model with the pass fold-constants, and edit that.");
    Dims axes = sequence(0, size.size());
    const Patch lowering = lower(own);
    const auto isDequantized = [&](VariableId weights) {
        return std::ranges::any_of(lowering.addedNodes(), [&](const Node& added) {
            return added.op.name() == "dequantize" && added.output() == weights &&
                   added.input(0) == own.input(filterInput);
        });
    };
    if (const Node* layer = windowNodeIn(lowering);
        layer != nullptr &&
        (layer->input(filterInput) == own.input(filterInput) || isDequantized(layer->input(filterInput)))) {
        axes.assign(present.filterPositions.begin() + 2, present.filterPositions.end());
    } else if (!dialectOf(own)->editSupport->prefersChannelsLast) {
        axes = sequence(2, size.size() + 2);
    }
    Dims dims = filter.dims();
    for (size_t i = 0; i < axes.size(); ++i)
        dims[axes[i]] = size[i];
    constexpr int64_t largestFilter = int64_t{1} << 30;
    if (elementCount(dims) > largestFilter)
        fail("The filter would have more than {} values.", withThousands(largestFilter));
    setConstant(id, filterInput, Tensor::derived(filter.type(), dims, [=] { return change(filter, axes); }));
    return true;
}

Patch SourceGraphEditor::newPatch(BodyId body) const
{
    Patch patch(graph_, body);
    patch.keepVariables();
    return patch;
}

void SourceGraphEditor::apply(Patch patch, NodeId beside)
{
    patch.nameAdditions([&](std::string_view word) { return nameBeside(beside, word); });
    Change change = std::move(patch).applyTo(graph_).change;
    if (recording_ == nullptr)
        return;
    appendEntries(recording_->nodes, change.nodes);
    appendEntries(recording_->variables, change.variables);
    appendEntries(recording_->bodies, change.bodies);
}

std::string SourceGraphEditor::nameBeside(NodeId id, std::string_view word)
{
    if (!givenNames_) {
        givenNames_ = std::make_shared<std::set<std::string>>();
        graph_.forEachNode([&](const Node& other) { givenNames_->insert(other.name); });
        graph_.forEachVariable([&](const Variable& variable) { givenNames_->insert(variable.name); });
    }
    const Node& beside = node(id);
    const std::string stem =
        fmt::format("{}_{}", beside.name.empty() ? lowercase(beside.op.name()) : beside.name, word);
    std::string name = stem;
    for (int number = 2; !givenNames_->insert(name).second; ++number)
        name = fmt::format("{}_{}", stem, number);
    return name;
}

void SourceGraphEditor::setOperator(NodeId id, const Operator& op)
{
    Node changed = node(id);
    changed.op = op;
    change(std::move(changed));
}

void SourceGraphEditor::setConstant(NodeId id, size_t input, const Tensor& values)
{
    Variable variable = graph_.variable(node(id).input(input));
    if (variable.info.value == values)
        return;
    if (!variable.isConstant || graph_.readers(variable.id).size() > 1 || graph_.isOutput(variable.id))
        return precede(id, input, [&](const Term& x) { return Term::constant(x.patch(), values); });
    variable.info = TensorInfo::of(values);
    change(std::move(variable));
}

void SourceGraphEditor::precede(NodeId id, size_t input, const Build& build)
{
    Node changed = node(id);
    Patch patch = newPatch(changed.body);
    changed.inputs.at(input) = build({patch, changed.input(input)}).id();
    patch.change(std::move(changed));
    apply(std::move(patch), id);
}

void SourceGraphEditor::follow(NodeId id, const Build& build)
{
    Node changed = node(id);
    const VariableId result = changed.output();
    const Patch lowering = lower(changed);
    const auto given = std::ranges::find(lowering.replacements(), result, &Patch::Replacement::old);
    Patch patch = newPatch(changed.body);
    changed.outputs.front() = patch.addOutput(changed, lowering.info(given->with), "raw");
    patch.replace(result, build({patch, changed.output()}).id());
    patch.change(std::move(changed));
    apply(std::move(patch), id);
}

void SourceGraphEditor::become(NodeId id, VariableId input, const Build& build)
{
    Node changed = node(id);
    Patch patch = newPatch(changed.body);
    const VariableId result = build({patch, input}).id();
    removeUnreadConstants(patch, changed.inputs);
    for (const VariableId other : std::span(changed.outputs).subspan(1))
        patch.remove(other);
    const Node last = result == input ? Node{.op = ops::Identity(), .inputs = {input}} : patch.takeBackLast();
    changed.op = last.op;
    changed.inputs = last.inputs;
    changed.outputs.resize(1);
    changed.problem = nullptr;
    patch.change(std::move(changed));
    apply(std::move(patch), id);
}

void SourceGraphEditor::dissolve(NodeId id)
{
    Patch patch = newPatch();
    patch.replace(node(id).output(), node(id).input(0));
    removeUnreadConstants(patch, node(id).inputs);
    apply(std::move(patch));
}

void SourceGraphEditor::infer(NodeId id)
{
    const Patch lowering = lower(node(id));
    Patch patch = newPatch();
    for (const Patch::Replacement& replacement : lowering.replacements()) {
        Variable result = graph_.variable(replacement.old);
        result.info = lowering.info(replacement.with);
        patch.change(std::move(result));
    }
    apply(std::move(patch));
}

} // namespace axiscope
