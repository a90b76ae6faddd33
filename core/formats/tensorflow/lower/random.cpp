#include "core/builder/random_terms.h"
#include "core/formats/tensorflow/lower/lowering.h"

namespace axiscope::tensorflow_format {
namespace {

/// Two seeds of 0 leave the choice to the runtime. Other pairs become one number that ONNX's float32 holds exactly.
std::vector<double> statedSeed(NodeLowering& node)
{
    const auto first = static_cast<uint64_t>(node.integer("seed", 0));
    const auto second = static_cast<uint64_t>(node.integer("seed2", 0));
    if (first == 0 && second == 0)
        return {};
    return {static_cast<double>(ops::mixedSeed(first, second) >> 40U)};
}

} // namespace

void addRandomLowerings(LoweringTable& table)
{
    table.add("RandomUniform RandomStandardNormal", 1, [](NodeLowering& node, const Term& shape) {
        return randomNumbers(listOf(shape), {.isNormal = node.source().type != "RandomUniform",
                                             .type = typeAttribute(node, "dtype", ElementType::Unknown),
                                             .seed = statedSeed(node)});
    });
    table.add("Multinomial", 2, [](NodeLowering& node, const Term& logits, const Term& samples) {
        return sampledClasses(logits, listOf(samples), statedSeed(node))
            .cast(typeAttribute(node, "output_dtype", ElementType::Int64));
    });
}

} // namespace axiscope::tensorflow_format
