#include "core/formats/tensorflow/entry_points.h"

#include "core/support/diagnostic.h"
#include "core/support/text.h"

namespace axiscope::tensorflow_format {

std::string chooseSignature(const std::vector<std::string>& signatures, const std::string& wanted)
{
    if (!wanted.empty() && std::ranges::count(signatures, wanted) == 0)
        throw Diagnostic(fmt::format("The model has no signature {}.", quote(wanted)),
                         signatures.empty() ? "It has none: leave the option out."
                                            : fmt::format("Its signatures are: {}.", join(signatures, ", ", quote)));
    return wanted.empty() && !signatures.empty() ? signatures.front() : wanted;
}

TensorInfo withSymbols(TensorInfo info, const std::string& name, UniqueNames& symbols)
{
    std::string stem = name;
    std::ranges::replace_if(stem, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
    for (size_t axis = 0; axis < info.rank().value_or(0); ++axis) {
        if (Extent& extent = info.shape.value()[axis]; !extent.isKnown())
            extent = Extent::symbol(symbols.claim(
                axis == 0 && info.rank() > 1 ? "batch"
                                             : fmt::format("{}_{}", isIdentifier(stem) ? stem : "input", axis)));
    }
    return info;
}

} // namespace axiscope::tensorflow_format
