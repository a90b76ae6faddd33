#pragma once

#include "core/formats/keras/lower/layer_lowering.h"

// The lowerings of each kind of layer, and the formulas that several kinds share.
namespace axiscope::keras_format {

void addActivationLowerings(LoweringTable& table);
void addArrayLowerings(LoweringTable& table);
void addAttentionLowerings(LoweringTable& table);
void addCategoryLowerings(LoweringTable& table);
void addCoreLowerings(LoweringTable& table);
void addMergingLowerings(LoweringTable& table);
void addNormalizationLowerings(LoweringTable& table);
void addOperationLowerings(LoweringTable& table);
void addRecurrentLowerings(LoweringTable& table);
void addReductionLowerings(LoweringTable& table);
void addReshapingLowerings(LoweringTable& table);
void addSpectrogramLowerings(LoweringTable& table);
void addWindowLowerings(LoweringTable& table);
/// "Conv{}D" gives "Conv1D Conv2D Conv3D".
std::string spatialTypes(std::string_view pattern);

/// The activation of this name, if it is a single operator.
std::optional<ops::Unary> plainActivation(const std::string& name, bool isKeras2);
Term namedActivation(LayerLowering& layer, const Term& x, const std::string& name);
/// Applies the activation that a setting names, which may be a layer with settings of its own.
Term activated(LayerLowering& layer, const Term& x, const std::string& setting = "activation",
               const std::string& fallback = "linear");
/// The low score that keeps a masked cell out of a Softmax layer's result.
double maskedScore(const KerasVersion& version, ElementType type);
/// `low` × (1 − `mask`), which is added to scores of that type. The mask may hold any numbers, or be absent.
Term scorePenalty(const Term& mask, ElementType type, double low);
/// What a Softmax layer computes. The mask may hold any numbers, or be absent.
Term maskedSoftmax(const KerasVersion& version, const Term& scores, Term mask, const Dims& axes);

/// Keras' `epsilon()`.
constexpr double kerasEpsilon = 1e-7;
/// TensorFlow's l2_normalize divides by at least this, since it raises the sum of squares to 1e-12.
constexpr double shortestInTensorFlow = 1e-6;
/// Divides by the Euclidean length along the axes, or by `shortest` if that is more.
Term withUnitLength(const Term& x, const Dims& axes, double shortest);

/// Resizes an image to `sizes`, by the settings that Resizing and the operations of that name have.
Term resizedImage(LayerLowering& layer, const Term& x, const Dims& sizes);
/// From the settings "strides", "dilation_rate" and "padding", and the one that holds the window's size.
Window windowOf(LayerLowering& layer, const std::string& sizeSetting);

} // namespace axiscope::keras_format
