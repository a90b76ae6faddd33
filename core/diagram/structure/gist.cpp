#include "core/diagram/structure/gist.h"

#include "core/diagram/structure/titles.h"
#include "core/ir/source_operator.h"
#include "core/model/analysis.h"
#include "core/ops/all.h"
#include "core/passes/matching.h"
#include "core/support/text.h"

#include <cmath>

namespace axiscope {
namespace {

/// The field's word for a canonical operator.
std::string wordFor(std::string_view name)
{
    static const std::map<std::string_view, std::string_view> words{{"average_pool", "Avg pool"},
                                                                    {"batch_norm", titles::norm},
                                                                    {"celu", "CELU"},
                                                                    {"dft", "DFT"},
                                                                    {"dynamically_quantized_lstm", "LSTM"},
                                                                    {"elu", "ELU"},
                                                                    {"gelu", "GELU"},
                                                                    {"gelu_tanh", "GELU (tanh)"},
                                                                    {"global_average_pool", "Global avg pool"},
                                                                    {"gru", "GRU"},
                                                                    {"layer_norm", titles::layerNorm},
                                                                    {"leaky_relu", "Leaky ReLU"},
                                                                    {"local_response_norm", "LRN"},
                                                                    {"lstm", "LSTM"},
                                                                    {"matmul", "Matrix product"},
                                                                    {"mul", "Multiply"},
                                                                    {"non_max_suppression", "Non-max suppression"},
                                                                    {"prelu", "PReLU"},
                                                                    {"relu", "ReLU"},
                                                                    {"rms_norm", "RMS norm"},
                                                                    {"rnn", "RNN"},
                                                                    {"roi_align", "RoI align"},
                                                                    {"roi_pool", "RoI pool"},
                                                                    {"rotary_embedding", titles::rotaryPositions},
                                                                    {"selu", "SELU"},
                                                                    {"sigmoid", titles::sigmoid},
                                                                    {"softmax", titles::softmax},
                                                                    {"stft", "STFT"},
                                                                    {"top_k", titles::topK}};
    if (const auto found = words.find(name); found != words.end())
        return std::string(found->second);
    std::string word(name.starts_with("reduce_") ? name.substr(name.find('_') + 1) : name);
    std::ranges::replace(word, '_', ' ');
    word.front() = static_cast<char>(std::toupper(static_cast<unsigned char>(word.front())));
    return word;
}

int64_t numberAt(const MaybeShape& shape, int64_t axis)
{
    const int64_t rank = shape ? std::ssize(*shape) : 0;
    const int64_t position = axis < 0 ? axis + rank : axis;
    return position >= 0 && position < rank && (*shape)[position].isNumber() ? (*shape)[position].number() : 0;
}

/// As the operator states it. Placing it on the input would be most of the work for a large model.
const Window* statedWindowOf(const Node& node)
{
    const Window* window = nullptr;
    if (const auto* convolution = node.op.as<ops::Convolution>())
        window = &convolution->window;
    else if (const auto* deconvolution = node.op.as<ops::Deconvolution>())
        window = &deconvolution->window;
    else if (const auto* pool = node.op.as<ops::Pool>())
        window = &pool->window;
    else if (const auto* unpool = node.op.as<ops::Unpool>())
        window = &unpool->window;
    return window != nullptr && !window->axes.empty() ? window : nullptr;
}

bool isTransposed(const Node& node)
{
    return node.op.is<ops::Deconvolution>() || node.op.is<ops::Unpool>();
}

/// Whether a pooling's window is its whole input. A small strided one is just the last of many that halve it.
bool coversAll(const Graph& graph, const Node& node, const Window& window)
{
    const auto* pool = node.op.as<ops::Pool>();
    if (pool == nullptr || !window.isUnpadded() || (window.isStrided() && window.axes.back().size <= 3))
        return false;
    const auto placed = windowOf(graph, node);
    return placed && std::ranges::equal(placed->input, window.each(&WindowAxis::size),
                                        [](const Extent& extent, int64_t size) { return extent == Extent(size); });
}

Gist gistOfWindow(const DataFlow& flow, const Node& node, LayerKind kind)
{
    std::string word = wordFor(node.op.name());
    if (statedWindowOf(node) == nullptr)
        return {kind, word};
    const Window& window = *statedWindowOf(node);
    if (const auto* convolution = node.op.as<ops::Convolution>()) {
        if (convolution->groups > 1 && sizesOf(flow, node).isDepthwise)
            word = "Depthwise";
        else if (convolution->groups > 1 || window.isDilated())
            word = convolution->groups > 1 ? "Grouped conv" : "Dilated conv";
    }
    word += (window.rank() == 1 ? " 1D " : " ") + join(window.each(&WindowAxis::size), "×");
    if (coversAll(flow.graph(), node, window))
        return {LayerKind::GlobalPool, word};
    const Dims strides = window.each(&WindowAxis::stride);
    const bool isEven = strides == Dims(strides.size(), strides.front());
    if (window.isStrided())
        word += (isTransposed(node) ? " ↑" : " ↓") + (isEven ? std::to_string(strides[0]) : join(strides, "×"));
    return {kind, word};
}

/// By how much each axis that changes grows. Empty if that is unknown.
std::optional<std::vector<double>> factorsOf(const Graph& graph, const Node& resize)
{
    if (resize.input(0) == VariableId::None || resize.output() == VariableId::None)
        return std::nullopt;
    const MaybeShape& before = graph.info(resize.input(0)).shape;
    const MaybeShape& after = graph.info(resize.output()).shape;
    if (!before || !after || before->size() != after->size())
        return std::nullopt;
    std::vector<double> factors;
    for (size_t axis = 0; axis < before->size(); ++axis) {
        const Extent from = (*before)[axis].shown();
        const Extent to = (*after)[axis].shown();
        if (from.isKnown() && from == to)
            continue;
        if (from.isNumber() && to.isNumber() && from.number() > 0 && to.number() > 0)
            factors.push_back(static_cast<double>(to.number()) / static_cast<double>(from.number()));
        else if (from.isKnown() && to == (from * 2).shown())
            factors.push_back(2);
        else if (axis > 0)
            return std::nullopt;
    }
    return factors;
}

Gist gistOfResize(const Graph& graph, const Node& node)
{
    const std::vector<double> factors = factorsOf(graph, node).value_or(std::vector<double>());
    if (factors.empty() || std::ranges::min(factors) <= 1)
        return {LayerKind::Resize, "Resize"};
    // Only the batch and the channels may stay as they are.
    const bool isEven = factors == std::vector(factors.size(), std::round(factors[0])) &&
                        factors.size() + 2 >= passes::shapeOf(graph, node.output()).size();
    return {LayerKind::Resize, isEven ? fmt::format("Upsample ↑{}", factors[0]) : "Upsample"};
}

Gist gistOfReduction(const Graph& graph, const Node& node)
{
    const auto* reduce = node.op.as<ops::Reduce>();
    if (reduce != nullptr && reduce->function == ops::Reduce::Function::Mean && passes::isPlain(graph, node)) {
        const auto axes = reduce->positions(graph.operands(node));
        const size_t rank = passes::shapeOf(graph, node.input(0)).size();
        if (axes && rank > 3 && axes->size() == rank - 2 && std::ranges::min(*axes) > 0)
            return {LayerKind::GlobalPool, wordFor("global_average_pool")};
    }
    const bool selects = isOneOf(node.op.name(), {"top_k", "non_max_suppression"});
    return {selects ? LayerKind::Other : LayerKind::Reduction, wordFor(node.op.name())};
}

Gist gistOfArithmetic(const DataFlow& flow, const Node& node)
{
    const std::string_view name = node.op.name();
    if (isOneOf(name, {"quantize", "dequantize", "dynamic_quantize"}))
        return {};
    if (!isOneOf(name, {"add", "sub", "mul", "div"}))
        return {name == "dft" ? LayerKind::Other : LayerKind::Formula, wordFor(name)};
    if (!flow.isData(node.input(0)) || !flow.isData(node.input(1)))
        return {LayerKind::Affine, {}};
    return {name == "add" ? LayerKind::Add : (name == "mul" ? LayerKind::Multiply : LayerKind::Formula), wordFor(name)};
}

Gist gistOfMove(const DataFlow& flow, const Node& node)
{
    const std::string_view name = node.op.name();
    if (name == "resize")
        return gistOfResize(flow.graph(), node);
    if (flow.isWeighted(node))
        return {LayerKind::Embedding, "Embedding"};
    if (isOneOf(name, {"transpose", "pad", "tile", "expand"}))
        return {};
    if (name == "concat")
        return {LayerKind::Concat, "Concat"};
    const bool picks = isOneOf(name, {"slice", "split"}) || name.starts_with("gather") || name.starts_with("scatter");
    return {picks ? LayerKind::Pick : LayerKind::Other, wordFor(name)};
}

Gist gistOfLayer(const DataFlow& flow, const Node& node)
{
    const std::string_view name = node.op.name();
    const std::string word = wordFor(name);
    if (isOneOf(name, {"conv", "deconv", "deform_conv"}))
        return gistOfWindow(flow, node, LayerKind::Convolution);
    if (isOneOf(name, {"matmul", "einsum", "tensordot"}))
        return flow.isWeighted(node) ? Gist{LayerKind::Linear, "Linear"} : Gist{LayerKind::Product, word};
    if (isOneOf(word, {"LSTM", "GRU", "RNN"})) {
        const auto* op = node.op.as<ops::Recurrent>();
        return {LayerKind::Recurrent, (op != nullptr && op->directions() == 2 ? "Bidirectional " : "") + word};
    }
    if (name == "rotary_embedding")
        return {LayerKind::Formula, word};
    return {name == "attention" ? LayerKind::Attention : LayerKind::Other, word};
}

std::string wordOfActivation(const Graph& graph, const Node& node)
{
    if (node.op.is<ops::Clip>() && passes::scalarOf(graph, node.input(1)) == 0) {
        if (node.input(2) == VariableId::None)
            return "ReLU";
        if (passes::scalarOf(graph, node.input(2)) == 6)
            return "ReLU6";
    }
    if (passes::computes(&node, ops::Unary::Function::Swish) && node.op.as<ops::Unary>()->alpha == 1)
        return "SiLU";
    return wordFor(node.op.name());
}

} // namespace

Gist gistOf(const DataFlow& flow, const Node& node)
{
    const Graph& graph = flow.graph();
    const std::string_view name = node.op.name();
    if (node.op.is<SourceOperator>())
        return {node.bodies.empty() ? LayerKind::Other : LayerKind::Control, shortTypeOf(node)};
    switch (node.op.signature().category) {
    case Category::Shape:
        return {};
    case Category::Data:
        return gistOfMove(flow, node);
    case Category::Arithmetic:
        return gistOfArithmetic(flow, node);
    case Category::Activation:
        return {LayerKind::Activation, wordOfActivation(graph, node)};
    case Category::Reduction:
        return gistOfReduction(graph, node);
    case Category::Normalization:
        return {LayerKind::Norm, wordFor(name)};
    case Category::Pooling:
        return node.op.is<ops::GlobalPool>() ? Gist{LayerKind::GlobalPool, wordFor(name)}
                                             : gistOfWindow(flow, node, LayerKind::Pool);
    case Category::Layer:
        return gistOfLayer(flow, node);
    case Category::Control:
        return {LayerKind::Control, wordFor(name)};
    default:
        return {LayerKind::Other, wordFor(name)};
    }
}

LayerSizes sizesOf(const DataFlow& flow, const Node& node)
{
    const Graph& graph = flow.graph();
    LayerSizes sizes;
    const MaybeShape none;
    const auto shapeAt = [&](VariableId id) -> const MaybeShape& {
        return id == VariableId::None ? none : graph.info(id).shape;
    };
    const MaybeShape& weights = shapeAt(node.input(1));
    if (const Window* window = statedWindowOf(node)) {
        int64_t stride = 1;
        for (const WindowAxis& axis : window->axes) {
            sizes.kernel = std::max(sizes.kernel, axis.size);
            sizes.dilation = std::max(sizes.dilation, axis.dilation);
            stride = std::max(stride, axis.stride);
        }
        sizes.halvings = static_cast<int>(std::lround(std::log2(stride))) * (isTransposed(node) ? -1 : 1);
    }
    if (const auto* convolution = node.op.as<ops::Convolution>()) {
        const auto along = [&](const char* axis) {
            return numberAt(weights, static_cast<int64_t>(convolution->filterOrder.find(axis).value_or(0)));
        };
        sizes.isDepthwise = convolution->groups > 1 && along("I") == 1;
        sizes.inputs = along("I") * convolution->groups;
        sizes.outputs = along("O");
    } else if (const auto* product = node.op.as<ops::MatMul>();
               product != nullptr && weights && weights->size() == 2 && !flow.varies(node.input(1))) {
        sizes.inputs = numberAt(weights, product->transposeB ? 1 : 0);
        sizes.outputs = numberAt(weights, product->transposeB ? 0 : 1);
    } else if (const auto* gather = node.op.as<ops::Gather>(); gather != nullptr && gather->axis == 0) {
        sizes.inputs = numberAt(shapeAt(node.input(0)), 0);
        sizes.outputs = numberAt(shapeAt(node.input(0)), 1);
    } else if (node.op.is<ops::Recurrent>()) {
        sizes.inputs = numberAt(weights, -1);
        sizes.outputs = numberAt(shapeAt(node.output()), -1);
    } else if (node.op.is<ops::Resize>()) {
        const auto factors = factorsOf(graph, node);
        const double factor = factors && !factors->empty() ? factors->back() : 1;
        sizes.halvings = factors ? std::optional(-static_cast<int>(std::lround(std::log2(factor)))) : std::nullopt;
    }
    return sizes;
}

} // namespace axiscope
