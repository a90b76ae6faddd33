#include "core/formats/torch/read/aliases.h"

#include "core/support/text.h"

namespace axiscope::torch_format {
namespace {

/// Writes times the depth of views, which grows with the square of a file's size.
constexpr size_t mostAliasSteps = 500'000;

bool keepsEverything(std::string_view type)
{
    return isOneOf(type, {"alias", "detach", "detach_", "lift_fresh", "positive", "requires_grad_"}) ||
           Aliases::mayReturnInput(type);
}

/// The elements stay in their sequence.
bool onlyReshapes(std::string_view type)
{
    return isOneOf(type, {"view", "view_as", "unflatten", "squeeze", "squeeze_", "unsqueeze", "unsqueeze_",
                          "atleast_1d", "atleast_2d", "atleast_3d"}) ||
           Aliases::mayReshapeInPlace(type);
}

bool isOwnInverse(std::string_view type)
{
    return isOneOf(type, {"transpose", "transpose_", "swapaxes", "swapdims", "t", "t_", "mT", "numpy_T"});
}

/// PyTorch has an operator for writing through these, with the view's arguments.
bool hasScatter(std::string_view type)
{
    return isOneOf(type, {"slice", "select", "diagonal", "as_strided"});
}

} // namespace

bool Aliases::mayReturnInput(std::string_view type)
{
    return isOneOf(type, {"contiguous", "to", "type_as", "dropout", "feature_dropout", "alpha_dropout",
                          "feature_alpha_dropout", "resolve_conj", "resolve_neg"});
}

bool Aliases::mayReshapeInPlace(std::string_view type)
{
    return isOneOf(type, {"reshape", "reshape_as", "flatten", "ravel"});
}

bool Aliases::makesViews(std::string_view type)
{
    return ((keepsEverything(type) || onlyReshapes(type)) && !mayReturnInput(type) && !mayReshapeInPlace(type)) ||
           isOwnInverse(type) || hasScatter(type) ||
           isOneOf(type,
                   {"permute",      "movedim",         "moveaxis",     "narrow",         "split",   "split_with_sizes",
                    "chunk",        "tensor_split",    "hsplit",       "vsplit",         "dsplit",  "unbind",
                    "expand",       "expand_as",       "broadcast_to", "unfold",         "resize_", "as_strided_",
                    "view_as_real", "view_as_complex", "real",         "imag",           "conj",    "_conj",
                    "mH",           "adjoint",         "matrix_H",     "linalg_diagonal"});
}

Aliases::Handle Aliases::add(VariableId values)
{
    tensors_.push_back({values, tensors_.size(), tensors_.size()});
    return tensors_.size() - 1;
}

Aliases::Handle Aliases::addView(VariableId values, Handle base)
{
    tensors_.push_back({values, base, ownerOf(base), tensors_[ownerOf(base)].version, values});
    return tensors_.size() - 1;
}

void Aliases::countStep()
{
    if (++work_ > mostAliasSteps)
        throw Diagnostic(fmt::format("Following the program's writes through views takes more than {} steps.",
                                     withThousands(mostAliasSteps)),
                         "Call run_decompositions() on it, which removes such writes, and save it again.");
}

size_t Aliases::partOf(const Alias& alias) const
{
    return static_cast<size_t>(alias.first) - static_cast<size_t>(viewOf(alias).output());
}

const Node& Aliases::addNode(Node node, const VariableIds& outputs, const std::string& suffix)
{
    Graph& graph = model_.graph;
    const NodeId like = node.id;
    node.id = graph.newNodeId();
    node.origin = {node.id};
    node.outputs.clear();
    for (const VariableId id : outputs) {
        Variable output = graph.variable(id);
        output = {graph.newVariableId(),
                  node.body,
                  output.name.substr(0, output.name.find('@')) + suffix,
                  node.id,
                  false,
                  output.info.withoutValues(),
                  output.declared};
        node.outputs.push_back(output.id);
        graph.put(std::move(output));
    }
    node.name = graph.variable(node.output()).name;
    if (model_.modules.contains(like))
        model_.modules[node.id] = model_.modules.at(like);
    added_.push_back(node.id);
    work_ += outputs.size();
    graph.put(std::move(node));
    return graph.node(added_.back());
}

VariableId Aliases::read(Handle tensor)
{
    const size_t version = tensors_[ownerOf(tensor)].version;
    std::vector<Handle> stale;
    for (Handle at = tensor; tensors_[at].version != version; at = tensors_[at].base)
        stale.push_back(at);
    for (; !stale.empty(); stale.pop_back()) {
        countStep();
        Alias& alias = tensors_[stale.back()];
        Node view = viewOf(alias);
        alias.values = view.inputs[0] = tensors_[alias.base].values;
        if (!keepsEverything(view.op.name()))
            alias.values = addNode(view, view.outputs, fmt::format("@{}", version)).output(partOf(alias));
        alias.version = version;
    }
    return tensors_[tensor].values;
}

VariableId Aliases::writtenBack(const Alias& alias, VariableId base)
{
    Node node = viewOf(alias);
    SourceOperator op = *node.op.as<SourceOperator>();
    if (keepsEverything(op.type))
        return alias.values;
    node.inputs[0] = base;
    if (isOwnInverse(op.type)) {
        node.inputs[0] = alias.values;
    } else if (onlyReshapes(op.type) && findAttribute(op.values, "dtype") == nullptr) {
        op = {.dialect = op.dialect, .type = "view_as", .version = op.version, .inputs = {{"self"}, {"other"}}};
        node.inputs = {alias.values, base};
    } else {
        if (!hasScatter(op.type)) {
            setAttribute(op.values, "view", op.type);
            setAttribute(op.values, "part", static_cast<int64_t>(partOf(alias)));
            setAttribute(op.values, "parts", std::ssize(node.outputs));
        }
        op.type = hasScatter(op.type) ? op.type + "_scatter" : "view_scatter";
        op.inputs.push_back({"src"});
        node.inputs.push_back(alias.values);
    }
    node.op = std::move(op);
    return addNode(std::move(node), {base}, fmt::format("@{}", alias.version)).output();
}

void Aliases::write(Handle tensor, VariableId values)
{
    read(tensor);
    const size_t version = tensors_[ownerOf(tensor)].version + 1;
    for (Handle at = tensor;; at = tensors_[at].base) {
        countStep();
        Alias& alias = tensors_[at];
        alias.values = values;
        alias.version = version;
        if (at == alias.owner)
            break;
        values = writtenBack(alias, tensors_[alias.base].values);
    }
}

void Aliases::finish()
{
    Graph& graph = model_.graph;
    for (; !added_.empty(); added_.pop_back()) {
        const VariableIds outputs = graph.node(added_.back()).outputs;
        if (std::ranges::any_of(outputs, [&](VariableId id) { return graph.isUsed(id); }))
            continue;
        graph.erase(added_.back());
        model_.modules.erase(added_.back());
        for (const VariableId id : outputs)
            graph.erase(id);
    }
}

} // namespace axiscope::torch_format
