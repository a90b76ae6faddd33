// What float16 and quantization do to a model's numbers.
#include "core/composites/quantization.h"
#include "core/ir/low_bit_types.h"
#include "core/model/findings/findings.h"
#include "core/model/findings/nodes.h"
#include "core/ops/all.h"
#include "core/ops/kernels/strided.h"
#include "core/run/inputs.h"
#include "core/run/masks.h"
#include "core/support/text.h"

#include <cmath>
#include <cstring>

namespace axiscope {
namespace {

using enum Finding::Rank;

/// What onnxconverter-common clips to. onnxruntime's converter clips to the largest float16.
constexpr double converterLimit = 10000;

std::string nameOfWeights(const Variable& constant)
{
    return constant.name.empty() ? "its weights" : quote(constant.name);
}

/// The first node that computes with a constant's values. One that is only a bound, or fills cells, has none.
const Node* arithmeticOn(const Graph& graph, VariableId constant)
{
    const Node* found = nullptr;
    followValues(graph, constant, [&](const Node& node, size_t input) {
        const auto* binary = node.op.as<ops::Binary>();
        const bool isFromConstants = std::ranges::all_of(
            node.inputs, [&](VariableId id) { return id == VariableId::None || graph.info(id).value.isPresent(); });
        if (isFromConstants || node.op.is<ops::Cast>() || (passesOnValues(node, input) && input != 2))
            return true;
        const Category category = node.op.signature().category;
        if (found == nullptr && (category == Category::Layer || category == Category::Normalization ||
                                 (binary != nullptr && binary->function <= ops::Binary::Function::Pow)))
            found = &node;
        return false;
    });
    return found;
}

void inspectQuantizedMask(const Graph& graph, const Node& node, std::vector<Finding>& findings)
{
    const VariableId stored = dequantizes(&node) ? node.input(0) : node.output();
    const auto quantization = quantizationOf(graph, stored);
    if ((dequantizes(&node) && graph.producer(stored) != nullptr) || !quantization ||
        bitsOf(quantization->stored) > 16 || !isInteger(widenedType(quantization->stored)))
        return;
    const auto range = quantization->realRange(graph);
    if (!range || !(range->first < highestMask))
        return;
    const double step = std::ranges::max(graph.info(quantization->scale).value.reals());
    if (step >= 1 && isMask(graph, node.output(), false))
        findings.push_back(
            {Warning, "quantized-mask", node.origin.front(),
             fmt::format("A mask is quantized here, or scores with a mask added, so the range reaches {:.3g} and one "
                         "step is {:.3g}. Scores that differ by less round to the same value, and the softmax after "
                         "them no longer tells them apart. Leave the mask, its addition and the softmax out of the "
                         "quantization.",
                         range->first, step)});
}

/// For each filter, how many stored numbers lie from its lowest to its highest.
Dims levelsOfFilters(const Tensor& stored, size_t axis)
{
    const kernels::AxisSplit split(stored.dims(), axis);
    const Tensor values = stored.transient().as<int32_t>();
    std::vector<std::pair<int32_t, int32_t>> bounds(static_cast<size_t>(split.length), {INT32_MAX, INT32_MIN});
    int64_t index = 0;
    for (const int32_t value : values.read<int32_t>()) {
        auto& [lowest, highest] = bounds[static_cast<size_t>(index++ / split.inner % split.length)];
        lowest = std::min(lowest, value);
        highest = std::max(highest, value);
    }
    Dims levels;
    for (const auto& [lowest, highest] : bounds)
        levels.push_back(int64_t{highest} - lowest + 1);
    return levels;
}

void inspectFilterLevels(const Graph& graph, const Node& layer, std::vector<Finding>& findings)
{
    constexpr int64_t fewestWeights = 4;
    const Node* source = producerBeforeCasts(graph, layer.input(1));
    if (!dequantizes(source) || source->problem)
        return;
    // A model from quantization-aware training keeps real weights, and quantizes them on each run.
    const Node* rounding = graph.producer(source->input(0));
    const bool isRounded = rounding != nullptr && rounding->op.is<ops::Quantize>() && !rounding->problem;
    const Variable& weights = graph.variable(isRounded ? rounding->input(0) : source->input(0));
    Tensor stored = weights.info.value;
    if (isRounded) {
        std::vector<Tensor> operands;
        for (const VariableId id : rounding->inputs)
            operands.push_back(id == VariableId::None ? Tensor() : graph.info(id).value);
        stored = stored.isPresent() ? rounding->op.evaluate(operands, 1).front() : stored;
    }
    const auto axis = filterAxisOf(layer, stored.rank());
    if (!axis || *axis >= stored.rank() ||
        stored.count() < std::max<int64_t>(fewestWeights * stored.dims()[*axis], 1) ||
        !isInteger(widenedType(stored.type())) || bitsOf(stored.type()) > 16 || bitsOf(stored.type()) < 4)
        return;
    const int64_t few = bitsOf(stored.type()) < 8 ? 2 : 8;
    const Dims levels = levelsOfFilters(stored, *axis);
    const int64_t flat = std::ranges::count(levels, 1);
    const int64_t coarse = std::ranges::count_if(levels, [&](int64_t count) { return count <= few; });
    // Training and pruning leave some filters at zero, and a few nearly so, which does no harm.
    const int64_t filters = std::ssize(levels);
    const bool isFlattened = 8 * flat >= 7 * filters && flat < filters;
    if (8 * (coarse - flat) < std::max<int64_t>(filters - flat, 1) && !isFlattened)
        return;
    const bool hasOneScale = centres(source) || graph.info(source->input(1)).count() == 1;
    findings.push_back(
        {Warning, "few-levels", layer.origin.front(),
         fmt::format("The scale of {} leaves {} of its {} with at most {} of the {} levels of {}, while the widest has "
                     "{}. Rounding has changed those filters beyond recognition. Quantize again, {}.",
                     nameOfWeights(weights), withThousands(coarse), counted(levels.size(), "filter"), few,
                     withThousands(int64_t{1} << bitsOf(stored.type())), nameOf(stored.type()),
                     std::ranges::max(levels),
                     hasOneScale ? "with one scale for each output channel" : "with scales that fit the weights")});
}

bool computesInFloat16(const Graph& graph)
{
    bool found = false;
    graph.forEachVariable([&](const Variable& variable) {
        found = found || (variable.info.type == ElementType::Float16 && variable.producer != NodeId::None);
    });
    return found;
}

bool isCheapToRun(const Graph& graph)
{
    constexpr double mostElements = 250e6;
    constexpr double mostOperations = 20e9;
    double elements = 0;
    graph.forEachVariable([&](const Variable& variable) {
        double count = 1;
        for (const Extent& extent : variable.info.shape.value_or(Shape()))
            count *= extent.isNumber() ? static_cast<double>(extent.number()) : 1;
        elements += count;
    });
    return elements <= mostElements && workOnInventedInputs(graph) <= mostOperations;
}

/// A finding is one line, and the failure has its remedy on a second.
std::string describeStop(const Trace& trace)
{
    return "The run stopped at " + join(split(trace.failure, '\n'), " ");
}

Finding notRun(const std::string& cause)
{
    return {Note, "not-run", NodeId::None, "No run has shown whether a value overflows float16. " + cause};
}

} // namespace

std::optional<size_t> filterAxisOf(const Node& layer, size_t rank)
{
    if (const auto* convolution = layer.op.as<ops::Convolution>())
        return convolution->filterOrder.find("O");
    if (const auto* deconvolution = layer.op.as<ops::Deconvolution>())
        return deconvolution->filterOrder.find(deconvolution->groups == 1 ? "O" : "I");
    const auto* product = layer.op.as<ops::MatMul>();
    return product != nullptr && rank >= 2 ? std::optional(rank - (product->transposeB ? 2 : 1)) : std::nullopt;
}

void inspectFloat16Weights(const Graph& graph, const Variable& constant, const Tensor& values,
                           std::vector<Finding>& findings)
{
    if (values.type() != ElementType::Float16)
        return;
    // The bits of a magnitude sort as it does, so the largest is found without a copy in a wider type.
    const std::span bits(reinterpret_cast<const uint16_t*>(values.bytes().data()), static_cast<size_t>(values.count()));
    constexpr uint16_t magnitudeBits = 0x7FFF;
    uint16_t largestBits = 0;
    for (const uint16_t value : bits)
        largestBits = std::max<uint16_t>(largestBits, value & magnitudeBits);
    Tensor one = Tensor::uninitialized(ElementType::Float16, {});
    std::memcpy(one.writeBytes().data(), &largestBits, sizeof(largestBits));
    const double largest = one.reals()[0];
    // A single 10000 is an ordinary constant, such as the base of rotary embeddings.
    if (!(largest >= largestFloat16) && !(largest == converterLimit && values.count() > 1))
        return;
    const bool mayMask = values.count() == 1 || std::ranges::count(bits, largestBits) == 0;
    const Node* user = arithmeticOn(graph, constant.id);
    if (user == nullptr || (mayMask && isMask(graph, constant.id, false)))
        return;
    const auto clipped = std::ranges::count(bits, largestBits, [](uint16_t value) { return value & magnitudeBits; });
    const std::string subject = values.count() == 1 ? fmt::format("The constant {} is", nameOfWeights(constant))
                                                    : fmt::format("{} of the {} values of {} {}",
                                                                  withThousands(clipped), withThousands(values.count()),
                                                                  nameOfWeights(constant), clipped == 1 ? "is" : "are");
    findings.push_back({Warning, "clipped-weights", user->origin.front(),
                        fmt::format("{} {}. A conversion to float16 has probably lost what was larger, so this node no "
                                    "longer computes what it was trained to. Convert again, and keep it in float32.",
                                    subject,
                                    std::isinf(largest)         ? "infinite"
                                    : largest == largestFloat16 ? "±65504, the limit of float16"
                                                                : "±10000, the limit that some converters clip to")});
}

void inspectQuantization(const Graph& graph, const Node& node, std::vector<Finding>& findings)
{
    if (node.problem || node.output() == VariableId::None)
        return;
    if (node.op.is<ops::Quantize>() && !centres(&node))
        inspectQuantizedMask(graph, node, findings);
    else if (node.op.signature().category == Category::Layer)
        inspectFilterLevels(graph, node, findings);
}

std::vector<Finding> findingsOfRun(const Trace& trace)
{
    std::vector<Finding> findings;
    for (const auto& [node, largest] : trace.overflows)
        findings.push_back(
            {Warning, "float16-overflow", trace.graph.node(node).origin.front(),
             fmt::format("On this run its result reaches {:.3g}, but float16 ends at 65504. It becomes infinite, and "
                         "what follows from it infinite, NaN or zero. Keep this node and those after it in float32, "
                         "until the values are small again, or scale its input down.",
                         largest)});
    if (!trace.failure.empty() && computesInFloat16(trace.graph))
        findings.push_back(notRun(describeStop(trace)));
    return findings;
}

std::vector<Finding> scanRun(const Graph& graph, const Values& inputs, uint64_t seed, const Progress& progress)
{
    const Trace trace = traceRun(graph, inputs, 0, progress, seed);
    std::vector<Finding> findings = findingsOfRun(trace);
    if (!trace.failure.empty() && !computesInFloat16(graph))
        findings.push_back({Note, "not-run", NodeId::None, describeStop(trace)});
    return findings;
}

std::vector<Finding> scanRandomRun(const Analysis& analysis, uint64_t seed, const Progress& progress)
{
    const Graph& graph = analysis.canonical;
    const auto stopsRun = [](const Finding& finding) {
        return finding.rank == Error || finding.kind == "unsupported-operator";
    };
    if (!computesInFloat16(graph) || std::ranges::any_of(analysis.findings, stopsRun))
        return {};
    try {
        if (!isCheapToRun(graph))
            return {notRun("The model is too large to be run unasked: use Run in the window, or \"check --input\".")};
        return scanRun(graph, completeInputs(graph, {}, seed), seed, progress);
    } catch (const Diagnostic& diagnostic) {
        return {notRun(diagnostic.cause())};
    }
}

} // namespace axiscope
