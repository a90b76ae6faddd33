#pragma once

#include "core/formats/onnx/lower/lowering.h"

// What the files of this folder share. The axes of attention are named as in core/builder/heads.h.
namespace axiscope::onnx_format {

void addFusedLayerLowerings(LoweringTable& table);
void addFusedNormalizationLowerings(LoweringTable& table);
void addMultiHeadLowerings(LoweringTable& table);
void addPositionLowerings(LoweringTable& table);
void lowerGroupQueryAttention(NodeLowering& node);
Term lowerMixtureOfExperts(NodeLowering& node);

/// Adds an operator of the domain com.microsoft. `required` are the positions of the inputs that it can't do without.
template <class Function>
void addContributed(LoweringTable& table, const std::string& type, const Dims& required, Function rule)
{
    const auto checked = [required, rule](NodeLowering& node) {
        for (const int64_t index : required) {
            if (!node.hasInput(static_cast<size_t>(index)))
                fail("Input {} is missing.", index);
        }
        if constexpr (std::is_void_v<decltype(rule(node))>)
            rule(node);
        else
            rule(node).give();
    };
    table.add("com.microsoft:" + type, checked);
}

/// Throws unless the term is present and has this rank. `role` is its name in onnxruntime's manual.
void requireAxes(const Term& x, size_t rank, std::string_view role);
/// Declines the node if the extent is a symbol or unknown.
int64_t fixedExtent(const Term& x, int64_t axis, std::string_view role);

/// `x + addend` in the type of `x`, or `x` if there is no addend.
Term plusOptional(const Term& x, const Term& addend);
/// The cells from `begin` to before `end` along an axis. Both are lists of one item, and may be computed.
Term slicedBetween(const Term& x, int64_t axis, const Term& begin, const Term& end);
/// A tensor with one integer, as a list of int64.
Term asLength(const Term& x);

/// Picks the steps of a cache from those of `past` (B×H×P×D, or absent), then `fresh` (B×H×T×D), and then one step of
/// zeros. `steps` has their positions in that sequence, and is B×1×S×1 or broadcasts to it.
Term pickedSteps(const Term& past, const Term& fresh, const Term& steps);

} // namespace axiscope::onnx_format
