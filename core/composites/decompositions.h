#pragma once

#include "core/builder/term.h"
#include "core/ops/generate.h"
#include "core/ops/matmul.h"
#include "core/ops/normalization.h"
#include "core/ops/pooling.h"
#include "core/ops/quantize.h"
#include "core/ops/rearrange.h"

// The decompositions of operators that also have a kernel. Each follows the rules of a `Decomposer`, and computes
// reals in at least 32 bits. The recurrent layers' is in recurrent.h.
namespace axiscope::composites {

Terms decompose(const ops::BatchNorm& op, const Terms& in);
Terms decompose(const ops::LayerNorm& op, const Terms& in);
Terms decompose(const ops::GroupNorm& op, const Terms& in);
Terms decompose(const ops::LocalResponseNorm& op, const Terms& in);
Terms decompose(const ops::Softmax& op, const Terms& in);

Terms decompose(const ops::Quantize& op, const Terms& in);
Terms decompose(const ops::BlockShuffle& op, const Terms& in);
Terms decompose(const ops::Triangle& op, const Terms& in);
Terms decompose(const ops::GlobalPool& op, const Terms& in);
/// The functions from `L1` on, as sums.
Terms decompose(const ops::Reduce& op, const Terms& in);
Terms decompose(const ops::Tensordot& op, const Terms& in);

/// Most functions. It has none for those that it uses itself, such as exp, log, sqrt, sin and tanh.
Terms decompose(const ops::Unary& op, const Terms& in);
/// Only PReLU.
Terms decompose(const ops::Binary& op, const Terms& in);

/// Reals in at least 32 bits, and any other type as float64.
Term asWideReals(const Term& x);
/// N×C×… as N×groups×(C/groups)×….
Term withChannelGroups(const Term& x, int64_t groups);

} // namespace axiscope::composites
