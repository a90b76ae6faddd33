#pragma once

#include "core/composites/quantization.h"
#include "core/model/snapshot.h"

namespace axiscope {

/// A variable of a snapshot that holds quantized values, with the means to describe it.
class QuantizedVariable {
public:
    /// Empty for any other variable.
    static std::optional<QuantizedVariable> find(const ModelSnapshot& snapshot, VariableId variable);

    /// In the snapshot's lowered graph. It is another variable where the file packs several numbers into a byte.
    VariableId stored() const { return stored_; }
    const Quantization& quantization() const { return quantization_; }

    /// For an edge: "uint8  scale 0.0235  zero 0  [0 to 6]", or "int8  scale per O".
    std::string summary() const;
    /// For the inspector: the stored type, the scale, the zero point and the real range, each with its title.
    std::vector<std::pair<std::string, std::string>> details() const;

private:
    QuantizedVariable(ModelSnapshot snapshot, VariableId stored, const Quantization& quantization)
        : snapshot_(std::move(snapshot)), stored_(stored), quantization_(quantization)
    {
    }
    /// "per O", "along axis 0" or "per 32 along C"; empty for a single scale.
    std::string granularity() const;
    /// These are empty if the values are computed, too many to read at once, or can't be read.
    std::string spanOf(VariableId parameter) const;
    std::string realRange() const;

    ModelSnapshot snapshot_;
    VariableId stored_;
    Quantization quantization_;
};

/// "0.5", or "0.5 to 2".
std::string spellSpan(double lowest, double highest);

} // namespace axiscope
