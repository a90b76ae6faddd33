#pragma once

#include "core/ir/graph.h"

#include <unordered_map>

namespace axiscope::fallback {

/// A JavaScript expression for a tensor.
struct Expression {
    std::string code;
    Dims dims;
};

/// The pieces of the module that is being written.
class Script {
public:
    explicit Script(const Graph& graph) : graph_(graph) {}

    const Graph& graph() const { return graph_; }
    /// A variable whose values are known is read from the weights.
    Expression valueOf(VariableId variable);
    Expression constant(const Tensor& values);
    /// Gives the variable a name of its own in the code.
    void define(VariableId variable, const std::string& code, std::string_view hint);
    void alias(VariableId variable, const Expression& value) { values_[variable] = value; }
    void comment(std::string_view text);
    /// A call of a function of one of the kernel files, which is then imported.
    std::string call(const std::string& module, const std::string& function, const std::vector<std::string>& arguments);
    std::string use(const std::string& module, const std::string& function);

    const std::map<std::string, std::set<std::string>>& imports() const { return imports_; }
    const std::string& constants() const { return constants_; }
    const std::string& statements() const { return statements_; }
    const std::vector<Tensor>& weights() const { return weights_; }
    int64_t weightBytes() const { return weightBytes_; }

private:
    const Graph& graph_;
    std::unordered_map<VariableId, Expression> values_;
    std::map<std::string, std::set<std::string>> imports_;
    std::map<std::string, int> counts_;
    std::string constants_;
    std::string statements_;
    std::vector<Tensor> weights_;
    int64_t weightBytes_ = 0;
};

std::string arrayLiteral(const Dims& values);
std::string numberLiteral(double value);
/// "Float32Array" or "Int32Array". Throws for a type that neither holds.
std::string arrayTypeOf(ElementType type);

/// Defines the node's outputs. Throws for a node that the kernels don't cover.
void emitNode(Script& script, const Node& node);

} // namespace axiscope::fallback
