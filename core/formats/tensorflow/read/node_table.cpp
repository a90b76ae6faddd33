#include "core/formats/tensorflow/read/node_table.h"

#include "core/support/text.h"

namespace axiscope::tensorflow_format {
namespace {

constexpr int64_t mostOutputs = 1 << 16;

/// A SavedModel lists its operators' outputs. A GraphDef doesn't, so those that matter are known here.
OutputNames outputNamesOf(const proto::MetaGraph& graph)
{
    const std::vector<std::string> norm{
        "y", "batch_mean", "batch_variance", "reserve_space_1", "reserve_space_2", "reserve_space_3"};
    OutputNames names{
        {"CombinedNonMaxSuppression", {"nmsed_boxes", "nmsed_scores", "nmsed_classes", "valid_detections"}},
        {"DecodeWav", {"audio", "sample_rate"}},
        {"FusedBatchNorm", norm},
        {"FusedBatchNormV2", norm},
        {"FusedBatchNormV3", norm},
        {"MaxPoolWithArgmax", {"output", "argmax"}},
        {"Merge", {"output", "value_index"}},
        {"NonMaxSuppressionV4", {"selected_indices", "valid_outputs"}},
        {"NonMaxSuppressionV5", {"selected_indices", "selected_scores", "valid_outputs"}},
        {"SoftmaxCrossEntropyWithLogits", {"loss", "backprop"}},
        {"SparseSoftmaxCrossEntropyWithLogits", {"loss", "backprop"}},
        {"Switch", {"output_false", "output_true"}},
        {"TensorArrayV3", {"handle", "flow"}},
        {"TopKV2", {"values", "indices"}},
    };
    const auto isList = [](const proto::ArgDef& output) {
        return output.has_number_attr() || output.has_type_list_attr();
    };
    const auto add = [&](const proto::OpDef& op) {
        if (op.output_arg_size() > 1 && !names.contains(op.name()))
            std::ranges::transform(op.output_arg(), std::back_inserter(names[op.name()]), &proto::ArgDef::name);
    };
    for (const proto::OpDef& op : graph.meta_info_def().stripped_op_list().op()) {
        if (std::ranges::none_of(op.output_arg(), isList))
            add(op);
    }
    for (const proto::FunctionDef& function : graph.graph_def().library().function())
        add(function.signature());
    return names;
}

} // namespace

NodeTable::NodeTable(const NodeDefs& nodes, const proto::FunctionDef* function, const OutputNames& outputNames)
    : nodes_(nodes), function_(function), outputNames_(outputNames), entries_(static_cast<size_t>(nodes.size()))
{
    for (int i = 0; i < size(); ++i) {
        if (!indices_.try_emplace(nodes[i].name(), i).second)
            throw Diagnostic(fmt::format("Two nodes are named {}.", quote(nodes[i].name())),
                             "TensorFlow finds nodes by name: rename one of them.");
    }
    const proto::OpDef& signature = function != nullptr ? function->signature() : proto::OpDef::default_instance();
    for (int i = 0; i < signature.input_arg_size(); ++i)
        arguments_.try_emplace(signature.input_arg(i).name(), i);
    for (int i = 0; i < size(); ++i) {
        for (const std::string& input : nodes[i].input()) {
            if (!input.starts_with('^')) {
                entries_[i].inputs.push_back(resolve(input));
            } else if (const auto found = indices_.find(std::string_view(input).substr(1)); found != indices_.end()) {
                entries_[i].controls.push_back(found->second);
                entries_[found->second].isAwaited = true;
            }
        }
    }
    if (function == nullptr)
        return;
    std::unordered_map<std::string_view, std::string> returned;
    for (const proto::NameEntry& entry : function->ret())
        returned[entry.key()] = entry.value();
    for (const proto::ArgDef& output : signature.output_arg()) {
        results_.push_back(resolve(returned[output.name()]));
        if (results_.back().node >= 0)
            entries_[results_.back().node].isResult = true;
    }
}

TensorRef NodeTable::input(int index, size_t position) const
{
    return index >= 0 && position < entries_[index].inputs.size() ? entries_[index].inputs[position]
                                                                  : TensorRef{TensorRef::undefined, -1};
}

TensorRef NodeTable::origin(TensorRef tensor) const
{
    // The count of steps ends a cycle of Identity nodes.
    for (int steps = 0; steps < size() && typeAt(tensor) == "Identity"; ++steps)
        tensor = input(tensor.node, 0);
    return tensor;
}

std::vector<std::vector<int>> NodeTable::followers(bool waiting) const
{
    std::vector<std::vector<int>> all(entries_.size());
    for (int i = 0; i < size(); ++i) {
        for (const TensorRef input : entries_[i].inputs) {
            if (input.node >= 0)
                all[input.node].push_back(i);
        }
        for (size_t j = 0; waiting && j < entries_[i].controls.size(); ++j)
            all[entries_[i].controls[j]].push_back(i);
    }
    return all;
}

std::string NodeTable::undefinedName(TensorRef tensor) const
{
    if (tensor.node >= 0)
        return fmt::format("{}:{}", node(tensor.node).name(), tensor.output);
    return tensor.node == TensorRef::undefined && tensor.output >= 0 ? undefined_[tensor.output] : "";
}

TensorRef NodeTable::resolve(const std::string& text)
{
    if (const auto found = arguments_.find(text); found != arguments_.end())
        return {TensorRef::argument, found->second};
    const size_t colon = text.find(':');
    const auto found = indices_.find(std::string_view(text).substr(0, colon));
    const int output = found == indices_.end()
                           ? -1
                           : (colon == std::string::npos ? 0 : outputNumber(found->second, text.substr(colon + 1)));
    if (output < 0) {
        undefined_.push_back(text);
        return {TensorRef::undefined, static_cast<int>(undefined_.size()) - 1};
    }
    Entry& entry = entries_[found->second];
    entry.outputsRead = std::max(entry.outputsRead, output + 1);
    if (function_ != nullptr && colon != std::string::npos)
        entry.spellings.try_emplace(output, text.substr(colon + 1));
    return {found->second, output};
}

int NodeTable::outputNumber(int index, const std::string& spelling)
{
    const size_t colon = function_ != nullptr ? spelling.find(':') : std::string::npos;
    const int64_t number =
        function_ != nullptr && colon == std::string::npos ? 0 : parseInteger(spelling.substr(colon + 1)).value_or(-1);
    if (number < 0 || number >= mostOutputs)
        return -1;
    if (function_ == nullptr)
        return static_cast<int>(number);
    const std::string name = spelling.substr(0, colon);
    if (const auto known = outputNames_.find(node(index).op()); known != outputNames_.end()) {
        const auto position = std::ranges::find(known->second, name);
        return position == known->second.end() ? -1 : static_cast<int>(position - known->second.begin());
    }
    // Of an unknown operator's outputs, the first name that is read comes first.
    const Entry& entry = entries_[index];
    if (entry.spellings.empty() || entry.spellings.begin()->second.starts_with(name + ":"))
        return static_cast<int>(number);
    const auto seen = std::ranges::find_if(entry.spellings, [&](const auto& item) { return item.second == spelling; });
    return seen != entry.spellings.end() ? seen->first : entry.outputsRead;
}

NodeTables::NodeTables(const proto::MetaGraph& graph)
    : outputNames_(outputNamesOf(graph)), main_(graph.graph_def().node(), nullptr, outputNames_)
{
    for (const proto::FunctionDef& function : graph.graph_def().library().function())
        functions_.try_emplace(function.signature().name(), &function);
}

const NodeTable* NodeTables::function(const std::string& name)
{
    const auto found = functions_.find(name);
    if (found == functions_.end())
        return nullptr;
    return &tables_.try_emplace(found->second, found->second->node_def(), found->second, outputNames_).first->second;
}

const NodeTable* NodeTables::callee(const proto::NodeDef& node)
{
    return function(isPartitionedCall(node) ? attributeOf(node, "f").func().name() : node.op());
}

std::string tensorName(const std::string& node, size_t output)
{
    return output == 0 ? node : fmt::format("{}:{}", node, output);
}

bool isPartitionedCall(const proto::NodeDef& node)
{
    return node.op() == "PartitionedCall" || node.op() == "StatefulPartitionedCall";
}

} // namespace axiscope::tensorflow_format
