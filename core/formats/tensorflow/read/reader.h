#pragma once

#include "core/formats/call_tree.h"
#include "core/formats/tensorflow/read/checkpoint.h"
#include "core/formats/tensorflow/read/frames.h"
#include "core/formats/tensorflow/read/source_file.h"
#include "core/formats/tensorflow/read/tensor_reader.h"
#include "core/support/unique_names.h"

namespace axiscope::tensorflow_format {

/// Fills a `TensorFlowFile`'s graph. Constants and variables become weights of their readers, calls are expanded in
/// place, and loops and conditions own bodies.
class Reader {
public:
    /// `checkpoint` may be null.
    Reader(TensorFlowFile& source, Checkpoint* checkpoint, Progress progress);

    /// Reads every node. The outputs are those that nobody reads.
    void readAll();
    /// Reads only what the signature's outputs need.
    void readSignature(const proto::SignatureDef& signature);
    /// Reads only what these tensors need, and makes them the outputs.
    void readOutputs(const std::vector<std::string>& names);
    std::vector<Finding> findings() const;

private:
    static constexpr size_t mostItems = 4'000'000;

    /// A constant or a variable of the file. It becomes a constant of each body that reads it.
    struct Weight {
        std::string name;
        Tensor values;
        const proto::TensorProto* message = nullptr;
        std::map<BodyId, VariableId> variables;
    };
    /// What a tensor of the file stands for: a variable of the graph, or a weight.
    struct Value {
        VariableId variable = VariableId::None;
        std::shared_ptr<Weight> weight;
    };
    using Values = std::vector<Value>;

    /// One reading of a table's nodes into a body.
    struct Scope {
        const NodeTable* table = nullptr;
        BodyId body = BodyId::Main;
        std::string prefix;
        std::shared_ptr<const FunctionUse> use;
        int depth = 0;
        int enclosingBodies = 0;
        std::map<TensorRef, Value> values;
        std::set<int> begun;
        std::set<TensorRef> unproduced;
    };

    /// A loop, from a While node or from a frame. Both functions take a value for each of `initial`, and read into the
    /// given body.
    struct LoopParts {
        Values initial;
        std::vector<bool> isInvariant;
        std::vector<std::string> names;
        std::function<Value(BodyId, const Values&)> test;
        std::function<Values(BodyId, const Values&)> step;
    };

    Value read(Scope& scope, TensorRef tensor);
    void readWithInputs(Scope& scope, int root);
    std::vector<TensorRef> prerequisitesOf(const Scope& scope, int index);
    void readNode(Scope& scope, int index);
    Value valueAt(Scope& scope, TensorRef tensor);
    Values valuesAt(Scope& scope, const std::vector<TensorRef>& tensors);
    static void define(Scope& scope, int index, const Values& outputs);
    static bool onlyPassesOn(const Scope& scope, int index, const Value& input);
    void addInput(int index, const std::string& name, const TensorInfo& info, int output = 0);
    void addPlaceholder(int index);
    void dropLeftoverInputs();
    void dropUnreadOutputs();
    Value weightOf(const Scope& scope, int index);
    Node newNode(const Scope& scope, int index);
    void addNode(Scope& scope, int index, const Values& inputs);
    VariableId newVariable(BodyId body, const std::string& name, NodeId producer = NodeId::None);
    VariableId variableOf(BodyId body, const Value& value);
    LoopFrames& framesOf(const NodeTable& table);
    void requireRoomFor(size_t items) const;
    void count(size_t items);

    // In reader_control.cpp.
    static CallTree<NodeTable> callTreeOf(NodeTables& tables);
    const NodeTable* fitting(const NodeTable* function, size_t arguments) const;
    const NodeTable* fitting(const proto::NodeDef& node, std::string_view attribute, size_t arguments) const;
    Values readFunction(const NodeTable& function, Scope inner, const Values& arguments);
    static Scope innerScope(const Scope& outer, BodyId body, std::shared_ptr<const FunctionUse> use);
    bool readCall(Scope& scope, int index, const Values& inputs);
    bool readIf(Scope& scope, int index, const Values& inputs);
    bool readWhile(Scope& scope, int index, const Values& inputs);
    void readFrame(Scope& scope, const LoopFrame& frame);
    Values addLoop(const Scope& scope, Node node, const std::string& type, const LoopParts& loop);
    Values addBodyInputs(Body& body, Values values, const std::vector<int>& passed,
                         const std::vector<std::string>& names);

    TensorFlowFile& source_;
    Graph& graph_;
    Checkpoint* checkpoint_;
    Progress progress_;
    TensorReader weights_;
    Scope main_;
    Body mainBody_;
    /// Whether the main graph's nodes take their positions in the file as ids.
    bool keepsPositions_ = false;
    UniqueNames names_;
    UniqueNames prefixes_;
    UniqueNames symbols_;
    std::map<const NodeTable*, LoopFrames> frames_;
    std::vector<const NodeTable*> calling_;
    CallTree<NodeTable> calls_ = callTreeOf(*source_.tables);
    bool changesVariables_ = false;
    size_t items_ = 0;
};

} // namespace axiscope::tensorflow_format
