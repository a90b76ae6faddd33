#pragma once

#include "core/formats/keras/read/version.h"
#include "core/lowering/node_lowering.h"

namespace axiscope::keras_format {

using Arithmetic = ops::Binary::Function;
using Function = ops::Unary::Function;
using Reduction = ops::Reduce::Function;

/// Reads the settings, inputs, masks and weights of one call of a layer, for the rule that lowers it. If the rule
/// leaves a setting or a tensor unread, the node is declined.
class LayerLowering {
public:
    explicit LayerLowering(NodeLowering& node);

    NodeLowering& node() { return node_; }
    const std::string& type() const { return node_.source().type; }
    const KerasVersion& version() const { return version_; }
    bool isKeras2() const { return version_.generation < 3; }
    /// The digit in a type such as "Conv2D".
    size_t spatialRank() const;
    /// The type that the layer's policy names, which may be one of integers.
    ElementType policyType() const { return policyType_; }
    /// The type of floats that the layer computes in.
    ElementType computeType() const { return isFloat(policyType_) ? policyType_ : ElementType::Float32; }
    /// The result of a custom layer may have an unknown type. It is taken to have the compute type.
    ElementType typeOf(const Term& x) const;

    // Settings.
    bool has(const std::string& name) { return node_.attribute(name) != nullptr; }
    bool flag(const std::string& name, bool fallback = false) { return node_.flag(name, fallback); }
    int64_t integer(const std::string& name) { return node_.required<int64_t>(name); }
    int64_t integer(const std::string& name, int64_t fallback) { return node_.integer(name, fallback); }
    /// A positive integer. Without a fallback, the setting is required.
    int64_t count(const std::string& name, std::optional<int64_t> fallback = {});
    double real(const std::string& name, double fallback) { return node_.real(name, fallback); }
    std::string word(const std::string& name, const std::string& fallback) { return node_.attribute(name, fallback); }
    Dims integers(const std::string& name, const Dims& fallback) { return node_.attribute(name, fallback); }
    /// `rank` integers, for which one may stand. Without a fallback, the setting is required.
    Dims perAxis(const std::string& name, size_t rank, const Dims& fallback = {});
    /// A number or an array. Absent if there is no such setting.
    Tensor array(const std::string& name, ElementType type);
    bool channelsFirst();
    void ignore(std::initializer_list<std::string_view> names) { node_.ignore(names); }
    /// Ignores all settings and tensors.
    void ignoreAll();

    // Tensors, by the roles that the reader gave them.
    Terms tensors(std::string_view role);
    /// Absent if the call has no such tensor.
    Term tensor(std::string_view role);
    /// The layer's data. Floats are cast to the policy's type, as Keras does.
    const Terms& inputs();
    Term input(size_t index = 0);
    /// The first input in the compute type, even if it holds integers.
    Term realInput() { return input().cast(computeType()); }
    /// The first input as it comes, for a layer that has Keras' `autocast` off.
    Term uncastInput();
    /// An input's mask as booleans, with `addedAxes` of extent 1. Absent if that input has no mask.
    Term mask(size_t input = 0, const Dims& addedAxes = {});
    /// Throws if the weight has another shape. If the file lacks it, the result is a constant that throws when read.
    Term weight(const std::string& role, const Shape& shape, ElementType type);
    Term weight(const std::string& role, const Shape& shape) { return weight(role, shape, computeType()); }
    /// Absent unless the setting "use_bias" is on. The prefixes lead to the bias of a wrapped layer.
    Term bias(const Shape& shape, const std::string& settingPrefix = {}, const std::string& rolePrefix = {});
    /// A constant that is named like the layer's weight of this role.
    Term derivedWeight(const std::string& role, const Tensor& values);

    /// For a layer with several results. A rule returns a single one.
    void outputs(const Terms& values);
    /// Whether the node has an output for the mask of its result.
    bool givesMask() const { return node_.source().maskOutput > 0; }
    void outputMask(const Term& mask) const { mask.give(node_.source().maskOutput); }
    [[noreturn]] void decline(std::string_view feature) const { node_.decline(feature); }

    /// Declines the node if a tensor was left unread.
    void finish();

private:
    std::string_view roleOf(size_t input) const;

    NodeLowering& node_;
    KerasVersion version_;
    std::vector<bool> asked_;
    ElementType policyType_ = ElementType::Float32;
    std::optional<Terms> inputs_;
};

/// Unknown where the rank of `x` is.
Extent extentOf(const Term& x, int64_t axis);
/// These decline the node if an extent is not a number.
int64_t fixedExtent(const Extent& extent);
Dims fixedDims(const Shape& shape);
/// `function` of both operands, or the one that is present.
Term combined(Arithmetic function, const Term& a, const Term& b);
/// `x` where the mask holds, and `otherwise` elsewhere. An absent mask holds everywhere.
Term masked(const Term& x, const Term& mask, double otherwise = 0);

} // namespace axiscope::keras_format
