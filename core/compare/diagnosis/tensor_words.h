#pragma once

#include "core/ir/operator.h"

// How two tensors of one shape differ, in words. Each sentence is empty where there is nothing to say.
namespace axiscope::compare {

/// For each slice of `inB` along the axis, the first slice of `inA` with its values. Empty if one has none.
Dims sourcesOfSlices(const Tensor& inA, const Tensor& inB, size_t axis);
/// Both hold whole numbers, and these differ by 1 at most, or for `remainders` where their signs do.
bool differInRounding(const Tensor& inA, const Tensor& inB, bool remainders);
/// For the weights of two attentions, with the queries and then the keys on the last axes.
std::string describeMasks(const Tensor& inA, const Tensor& inB);
/// For an operand of `op`, in B's layout.
std::string describeWeights(const Operator& op, const Tensor& inA, const Tensor& inB);

} // namespace axiscope::compare
