#pragma once

#include "core/ir/operator.h"

namespace axiscope::ops {

/// As at inference: with stored statistics.
struct BatchNorm {
    static constexpr Signature signature{"batch_norm", Category::Normalization, "x scale shift mean variance"};
    int64_t axis = 1;
    double epsilon = 1e-5;

    /// The same as `x * factor + offset`, for each channel.
    struct Affine {
        std::vector<double> factor;
        std::vector<double> offset;
    };
    /// All operands but the first must have values.
    Affine affine(const Operands& in) const;

    void attributes(AttributeFields& fields)
    {
        fields("axis", axis);
        fields("epsilon", epsilon);
    }
    Shape outputShape(const Operands& in) const;
    void axes(AxisMap& map, const Operands& in) const;
    Tensor evaluate(const Evaluation& call) const;
};

/// Normalizes over the axes from `axis` on. Further outputs are the mean and the reciprocal deviation. Without
/// `centred`, the mean is taken as zero.
struct LayerNorm {
    bool centred = true;
    int64_t axis = -1;
    double epsilon = 1e-5;

    Signature signature() const
    {
        return {centred ? "layer_norm" : "rms_norm", Category::Normalization, "x scale shift?", 3};
    }
    void attributes(AttributeFields& fields)
    {
        fields("axis", axis);
        fields("epsilon", epsilon);
    }
    static ElementType outputType(const Operands& in, size_t index);
    std::vector<Shape> outputShapes(const Operands& in) const;
    static void axes(AxisMap& map, const Operands& in);
    std::vector<Tensor> evaluate(const Evaluation& call) const;
};

/// Normalizes each group of channels of each sample, with the channels on axis 1. Without `groups`, every channel is a
/// group. The scale and the shift have a value for each channel or for each group.
struct GroupNorm {
    static constexpr Signature signature{"group_norm", Category::Normalization, "x scale shift"};
    int64_t groups = 0;
    double epsilon = 1e-5;

    void attributes(AttributeFields& fields)
    {
        fields("groups", groups);
        fields("epsilon", epsilon);
    }
    Shape outputShape(const Operands& in) const;
    static void axes(AxisMap& map, const Operands& in);
    Tensor evaluate(const Evaluation& call) const;
};

/// Divides by `(bias + alpha * mean of squares) ^ beta` over `size` neighbouring channels, which are on axis 1.
struct LocalResponseNorm {
    static constexpr Signature signature{"local_response_norm", Category::Normalization, "x"};
    int64_t size = 1;
    double alpha = 1e-4;
    double beta = 0.75;
    double bias = 1;

    void attributes(AttributeFields& fields);
    Shape outputShape(const Operands& in) const;
    static void axes(AxisMap& map, const Operands& in) { GroupNorm::axes(map, in); }
    Tensor evaluate(const Evaluation& call) const;
};

} // namespace axiscope::ops
