#include "core/formats/torch/read/aliases.h"

#include "core/formats/torch/read/sizes.h"
#include "core/support/text.h"

namespace axiscope::torch_format {
namespace {

/// Writes times the depth of views, which grows with the square of a file's size.
constexpr size_t mostAliasSteps = 500'000;

/// Its result is its input, if it has nothing to do.
bool mayReturnInput(std::string_view type)
{
    return isOneOf(type, {"contiguous", "to", "type_as", "dropout", "feature_dropout", "alpha_dropout",
                          "feature_alpha_dropout", "resolve_conj", "resolve_neg"});
}

/// Its result is a view if the strides allow that, and else a copy.
bool mayReshapeInPlace(std::string_view type)
{
    return isOneOf(type, {"reshape", "reshape_as", "flatten", "ravel"});
}

bool keepsEverything(std::string_view type)
{
    return isOneOf(type, {"alias", "detach", "detach_", "lift_fresh", "positive", "requires_grad_"}) ||
           mayReturnInput(type);
}

/// The elements stay in their sequence.
bool onlyReshapes(std::string_view type)
{
    return isOneOf(type, {"view", "_unsafe_view", "view_as", "unflatten", "squeeze", "squeeze_", "unsqueeze",
                          "unsqueeze_", "atleast_1d", "atleast_2d", "atleast_3d"}) ||
           mayReshapeInPlace(type);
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

/// Each result is a view of the input at the same position.
bool expandsEachInput(std::string_view type)
{
    return isOneOf(type, {"broadcast_tensors", "meshgrid"});
}

/// Its results are views of its first input, unless it is one of those that may copy.
bool makesViews(std::string_view type)
{
    // clang-format off
    return keepsEverything(type) || onlyReshapes(type) || isOwnInverse(type) || hasScatter(type) ||
           isOneOf(type, {"permute", "movedim", "moveaxis", "narrow", "split", "split_with_sizes", "unsafe_split",
                          "chunk", "unsafe_chunk", "tensor_split", "hsplit", "vsplit", "dsplit", "unbind", "expand",
                          "expand_as", "broadcast_to", "unfold", "resize_", "as_strided_", "view_as_real",
                          "view_as_complex", "real", "imag", "conj", "_conj", "mH", "adjoint", "matrix_H",
                          "linalg_diagonal"});
    // clang-format on
}

/// An einsum of one tensor gives a view, unless it sums over an axis.
bool onlyPicksAxes(const ProgramStatement& einsum)
{
    const AtenArgument* given = einsum.find("equation");
    const auto* equation = given != nullptr && given->value ? std::get_if<std::string>(&*given->value) : nullptr;
    if (equation == nullptr || equation->find(',') != std::string::npos)
        return false;
    const size_t arrow = equation->find("->");
    const std::string_view axes = std::string_view(*equation).substr(0, arrow);
    return std::ranges::all_of(std::set(axes.begin(), axes.end()), [&](char letter) {
        return letter == ' ' || (arrow == std::string::npos ? letter == '.' || std::ranges::count(axes, letter) == 1
                                                            : equation->find(letter, arrow) != std::string::npos);
    });
}

bool viewsFirstInput(const ProgramStatement& statement)
{
    const ProgramJson* input = declarationIn(statement.graph, statement.self());
    const ProgramJson* output = declarationIn(statement.graph, statement.results[0]);
    if (input == nullptr || output == nullptr)
        return false;
    // A copy is contiguous, and a contiguous view has a contiguous base.
    if (mayReshapeInPlace(statement.type))
        return placementOf(*input).isContiguous() || !placementOf(*output).isContiguous();
    if (mayReturnInput(statement.type))
        return !statement.holds("copy") && !statement.holds("train") &&
               integerOf(input->at("dtype")) == integerOf(output->at("dtype")) &&
               textOf(input->at("device").at("type")) == textOf(output->at("device").at("type")) &&
               placementOf(*input).strides == placementOf(*output).strides;
    return makesViews(statement.type);
}

bool writesInPlace(std::string_view type)
{
    if (type.starts_with("__"))
        return type.starts_with("__i") && type != "__invert__";
    return type.ends_with('_') && !type.starts_with("operator.") && !makesViews(type);
}

bool isAssertion(std::string_view type)
{
    return type.starts_with("_assert") || type.starts_with("sym_constrain_range") || type == "_print";
}

/// In training, a normalization moves its running statistics, although its name doesn't say so.
bool movesStatistics(const ProgramStatement& statement)
{
    return isOneOf(statement.type, {"batch_norm", "native_batch_norm", "_native_batch_norm_legit", "instance_norm"}) &&
           (statement.holds("training") || statement.holds("use_input_stats"));
}

} // namespace

std::vector<std::string> Aliases::viewedBy(const ProgramStatement& statement)
{
    const std::vector<std::string>& results = statement.results;
    const auto isGraph = [](const auto& argument) { return argument.second.graph != nullptr; };
    if (results.empty() || std::ranges::count(results, "") > 0 || std::ranges::any_of(statement.arguments, isGraph))
        return {};
    if (expandsEachInput(statement.type) || (statement.type == "einsum" && onlyPicksAxes(statement))) {
        // The list must be all of the node's inputs, since those are found by position.
        std::vector<std::string> inputs;
        for (const auto& [role, argument] : statement.arguments)
            std::ranges::copy(argument.names, std::back_inserter(inputs));
        return inputs.size() == results.size() ? inputs : std::vector<std::string>();
    }
    return std::vector(viewsFirstInput(statement) ? results.size() : 0, statement.self());
}

std::vector<std::string> Aliases::writtenBy(const ProgramStatement& statement)
{
    if (const AtenArgument* out = statement.find("out"))
        return out->names;
    if (writesInPlace(statement.type) && !statement.arguments.empty())
        return statement.arguments[0].second.names;
    std::vector<std::string> names;
    if (movesStatistics(statement) && statement.find("running_mean") != nullptr) {
        // They follow the result, and the mean and the deviation of the batch.
        names.resize(3);
        for (const AtenArgument* running : {statement.find("running_mean"), statement.find("running_var")})
            names.push_back(running != nullptr && !running->names.empty() ? running->names[0] : "");
    } else if (statement.results.empty() && !isAssertion(statement.type)) {
        // An unknown operator without results can only be there to write its inputs.
        for (const auto& [role, argument] : statement.arguments)
            std::ranges::copy_if(argument.names, std::back_inserter(names), std::not_fn(&std::string::empty));
    }
    return names;
}

bool Aliases::countsInMemory(const ProgramStatement& statement)
{
    return isOneOf(statement.type, {"as_strided", "as_strided_copy", "as_strided_scatter", "resize_", "sym_stride",
                                    "sym_storage_offset", "sym_is_contiguous"});
}

Aliases::Handle Aliases::locate(const ProgramStatement& statement, Handle self, SourceOperator& op) const
{
    // An offset counts from the start of all memory that the input shares.
    const bool hasOffset = statement.find("storage_offset") != nullptr;
    const bool readsOwner = statement.type == "as_strided" && hasOffset;
    const ProgramJson* meta =
        readsOwner ? tensors_[ownerOf(self)].meta : declarationIn(statement.graph, statement.self());
    if (meta == nullptr)
        refuse("its input is no tensor.");
    const StorageLayout placement = placementOf(*meta);
    if (!placement.isContiguous()) {
        setAttribute(op.values, "self_size", placement.dims);
        setAttribute(op.values, "self_stride", placement.strides);
    }
    if (placement.offset != 0 && (hasOffset || statement.type == "sym_storage_offset"))
        setAttribute(op.values, "self_offset", placement.offset);
    return readsOwner ? ownerOf(self) : self;
}

Aliases::Handle Aliases::add(VariableId values, const ProgramJson* meta)
{
    tensors_.push_back({.values = values, .base = tensors_.size(), .owner = tensors_.size(), .meta = meta});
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
        alias.values = view.inputs[expandsEachInput(view.op.name()) ? partOf(alias) : 0] = tensors_[alias.base].values;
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
    } else if ((onlyReshapes(op.type) && findAttribute(op.values, "dtype") == nullptr) || expandsEachInput(op.type)) {
        // PyTorch refuses to write a tensor that was really expanded, so that one too has only another shape.
        op = {.dialect = op.dialect, .type = "view_as", .version = op.version, .inputs = {{"self"}, {"other"}}};
        node.inputs = {alias.values, base};
    } else {
        if (!hasScatter(op.type)) {
            setAttribute(op.values, "view", op.type);
            setAttribute(op.values, "part", static_cast<int64_t>(partOf(alias)));
            setAttribute(op.values, "parts", std::ssize(node.outputs));
            work_ += node.outputs.size(); // Its lowering takes all the parts again.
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
