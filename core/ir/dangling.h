#pragma once

#include "core/ir/graph.h"

#include <set>

namespace axiscope {

/// Tells which of a body's variables are neither computed, nor constant, nor among its inputs. Damaged files have such.
class Dangling {
public:
    explicit Dangling(const Body& body) : inputs_(body.inputs.begin(), body.inputs.end()) {}

    bool operator()(const Variable& variable) const
    {
        return variable.producer == NodeId::None && !variable.isConstant && !inputs_.contains(variable.id);
    }

private:
    std::set<VariableId> inputs_;
};

} // namespace axiscope
