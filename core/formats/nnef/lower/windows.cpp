#include "core/builder/window_terms.h"
#include "core/formats/nnef/lower/lowering.h"
#include "core/ops/convolution.h"
#include "core/ops/normalization.h"
#include "core/ops/pooling.h"
#include "core/ops/resize.h"
#include "core/support/text.h"

namespace axiscope::nnef_format {
namespace {

using ops::PoolFunction;

WindowArguments windowArgumentsOf(const OperationCall& call)
{
    const NodeLowering& node = call.node();
    return nnef_format::windowArgumentsOf(node.source(), node.graph().operands(node.node()));
}

void explainPadding(const OperationCall& call, const Window& window)
{
    const bool automatic = argumentOf(call.node().source(), "padding") == AttributeValue(Dims());
    call.node().explain(fmt::format("{} padding is {}", automatic ? "the automatic" : "its", describePadding(window)));
}

/// A forward window keeps its rule, so that it is shown as the file has it.
Window withRule(Window window, PaddingRule rule)
{
    window.rule = rule;
    for (WindowAxis& axis : window.axes)
        axis = rule == PaddingRule::Explicit ? axis : WindowAxis{axis.size, axis.stride, axis.dilation};
    return window;
}

Term convolved(const Term& x, const Term& filter, const Term& bias, Window window, int64_t groups)
{
    window.border = window.border == Border::Ignore ? Border::Constant : window.border;
    return x.then(
        ops::Convolution{window, Order::channelsFirst(window.rank()), Order::filter("O", "I", window.rank()), groups},
        {filter, bias});
}

/// The window of a separable convolution's second filter, which has all defaults.
Window pointWindow(const Term& filter, size_t rank)
{
    const Dims dims = filter.dims();
    if (dims.size() != rank + 2 || elementCount(std::span(dims).subspan(2)) != 1)
        fail("The point filter must have one cell in {}, but has the shape {}.", counted(rank, "dimension"),
             toString(dims));
    return {std::vector<WindowAxis>(rank)};
}

Dims spatial(const Dims& dims)
{
    return {dims.begin() + 2, dims.end()};
}

void addConvolutions(LoweringTable& table)
{
    const auto add = [&](const std::string& type, Term (*rule)(const OperationCall&, const WindowArguments&)) {
        table.add(type, [rule](const OperationCall& call) {
            const WindowArguments arguments = windowArgumentsOf(call);
            explainPadding(call, arguments.window);
            return rule(call, arguments);
        });
    };
    add("conv", [](const OperationCall& call, const WindowArguments& arguments) {
        return convolved(call[0], call[1], biasOf(call, 2, call[1].dims()[0]),
                         withRule(arguments.window, arguments.rule), arguments.groups);
    });
    add("deconv", [](const OperationCall& call, const WindowArguments& arguments) {
        return deconvolved(call[0], call[1], biasOf(call, 2, arguments.output[1]), arguments.window, arguments.groups,
                           spatial(arguments.output));
    });
    add("separable_conv", [](const OperationCall& call, const WindowArguments& arguments) {
        const Window point = pointWindow(call[2], arguments.window.rank());
        const Term planes = convolved(call[0], call[1], Term(), arguments.window, numberOf(call[0].shape()[1]));
        return convolved(planes, call[2], biasOf(call, 3, call[2].dims()[0]), point, arguments.groups);
    });
    add("separable_deconv", [](const OperationCall& call, const WindowArguments& arguments) {
        const Window point = pointWindow(call[2], arguments.window.rank());
        const Term mixed = deconvolved(call[0], call[2], Term(), point, arguments.groups, spatial(call[0].dims()));
        return deconvolved(mixed, call[1], biasOf(call, 3, arguments.output[1]), arguments.window, call[1].dims()[0],
                           spatial(arguments.output));
    });
}

/// NNEF's pooling slides over every axis. A canonical one leaves two alone, so a tensor whose batch or channels are
/// pooled gets axes of extent 1 to stand for them.
class Pooling {
public:
    Pooling(const SourceOperator& op, const Operands& in)
    {
        const WindowArguments arguments = nnef_format::windowArgumentsOf(op, in);
        const Dims axes = windowedAxes(op);
        window_ = arguments.window;
        rule_ = arguments.rule;
        window_.axes = permuted(window_.axes, axes);
        output_ = arguments.output.empty() ? Dims() : permuted(arguments.output, axes);
        const size_t rank = arguments.window.rank();
        added_ = sequence(rank - axes.size(), 2);
        const size_t spatialRank = added_.empty() ? axes.size() : std::max<size_t>(rank, 3) - 2;
        std::vector<std::string> names = Order::image(spatialRank, static_cast<size_t>(axes.back()) + 1 < rank).names();
        // A window's axes go by their names' alphabetical sequence, in which these come first.
        if (!added_.empty() && rank > 2)
            names.insert(names.begin() + 2, "Ch");
        if (added_.size() == 2 && rank > 1)
            names.insert(names.begin() + 2, "B");
        order_ = Order(std::move(names));
    }
    explicit Pooling(const OperationCall& call)
        : Pooling(call.node().source(), call.node().graph().operands(call.node().node()))
    {
        explainPadding(call, window_);
    }
    /// With automatic padding, and zeros in it.
    static Pooling around(const Term& x, const Dims& size)
    {
        return {{"nnef", "box", 1, {{"size", size}}}, {{&x.info()}}};
    }

    const Window& window() const { return window_; }
    const Dims& output() const { return output_; }
    double volume() const { return static_cast<double>(elementCount(window_.each(&WindowAxis::size))); }
    Term raised(const Term& x) const { return x.unsqueezed(added_); }
    Term lowered(const Term& x) const { return x.squeezed(added_); }

    Term pooled(const Term& x, PoolFunction function) const
    {
        return lowered(raised(x).then(ops::Pool{function, withRule(window_, rule_), order_}));
    }
    Term summed(const Term& x) const
    {
        Pooling counting = *this;
        counting.window_.border = window_.border == Border::Ignore ? Border::Constant : window_.border;
        return counting.pooled(x, PoolFunction::Average) * volume();
    }
    Term argmax(const Term& x) const { return lowered(largestTaps(raised(x), window_)); }

private:
    Window window_;
    PaddingRule rule_;
    Order order_;
    Dims added_;
    Dims output_;
};

Term rootMeanSquare(const Pooling& pooling, const Term& x)
{
    return pooling.pooled(x * x, PoolFunction::Average).unary(ops::Unary::Function::Sqrt);
}

void addPoolings(LoweringTable& table)
{
    table.add("max_pool", [](const OperationCall& call) { return Pooling(call).pooled(call[0], PoolFunction::Max); });
    table.add("avg_pool",
              [](const OperationCall& call) { return Pooling(call).pooled(call[0], PoolFunction::Average); });
    table.add("rms_pool", [](const OperationCall& call) { return rootMeanSquare(Pooling(call), call[0]); });
    table.add("box", [](const OperationCall& call) {
        const Pooling pooling(call);
        return call.holds("normalize") ? pooling.pooled(call[0], PoolFunction::Average) : pooling.summed(call[0]);
    });
    table.add("debox", [](const OperationCall& call) {
        const Pooling pooling(call);
        return pooling.lowered(spread(pooling.raised(call[0]), pooling.window(), pooling.output(),
                                      call.holds("normalize") ? 1 / pooling.volume() : 1));
    });
    table.add("argmax_pool", [](const OperationCall& call) { return Pooling(call).argmax(call[0]); });
    table.add("max_pool_with_index", [](const OperationCall& call) {
        const Pooling pooling(call);
        pooling.pooled(call[0], PoolFunction::Max).give(0);
        pooling.argmax(call[0]).give(1);
    });
    table.add("sample", [](const OperationCall& call) {
        const Pooling pooling(call);
        const Term x = pooling.raised(call[0]);
        return pooling.lowered(sampled(x, pooling.raised(call[1]), pooling.window()));
    });
    table.add("desample", [](const OperationCall& call) {
        const Pooling pooling(call);
        const Term x = pooling.raised(call[0]);
        return pooling.lowered(desampled(x, pooling.raised(call[1]), pooling.window(), pooling.output()));
    });
}

Term lowerLocalResponse(const OperationCall& call)
{
    const Term x = call[0];
    const Dims size = call.integers("size");
    if (size.size() == 4 && x.rank() == 4 && size[1] % 2 == 1 && size == Dims{1, size[1], 1, 1})
        return x.then(ops::LocalResponseNorm{size[1], call.real("alpha"), call.real("beta"), call.real("bias")});
    const Term energy =
        Pooling::around(x, size).pooled(x * x, PoolFunction::Average) * call.real("alpha") + call.real("bias");
    return x / energy.binary(ops::Binary::Function::Pow, call.real("beta"));
}

void addLocalNormalizations(LoweringTable& table)
{
    const auto centred = [](const OperationCall& call) {
        return call[0] - Pooling::around(call[0], call.integers("size")).pooled(call[0], PoolFunction::Average);
    };
    const auto scaled = [](const OperationCall& call, const Term& x) {
        return normalized(call, x, rootMeanSquare(Pooling::around(call[0], call.integers("size")), x));
    };
    table.add("local_response_normalization", lowerLocalResponse);
    table.add("local_mean_normalization", centred);
    table.add("local_variance_normalization", [=](const OperationCall& call) { return scaled(call, call[0]); });
    table.add("local_contrast_normalization", [=](const OperationCall& call) { return scaled(call, centred(call)); });
}

Dims factorsOf(const OperationCall& call)
{
    Dims factors = call.integers("factor");
    if (factors.empty() || factors.size() + 2 != call[0].rank() || std::ranges::min(factors) < 1)
        fail("An input of the shape {} needs a positive factor for each spatial axis.", toString(call[0].shape()));
    return factors;
}

Term downsampled(const OperationCall& call, bool averages)
{
    ops::Pool op{PoolFunction::Average};
    for (const int64_t factor : factorsOf(call))
        op.window.axes.push_back({averages ? factor : 1, factor});
    op.order = Order::channelsFirst(op.window.rank());
    return call[0].then(op);
}

Term lowerMultilinear(const OperationCall& call)
{
    using enum ops::Resize::Coordinates;
    constexpr auto methods = std::to_array<std::string_view>({"symmetric", "asymmetric", "aligned"});
    const ops::Resize op{
        ops::Resize::Method::Linear,
        std::array{HalfPixel, Asymmetric, AlignCorners}[choiceIndex("method", call.word("method"), methods)]};
    const Border border = borderNamed(call.word("border"));
    Dims scales = factorsOf(call);
    Dims margin(scales.size() + 2, 0);
    Dims crop = margin;
    scales.insert(scales.begin(), {1, 1});
    // A resize repeats the last cell. Any other border is added before it, and cut off after it.
    for (size_t i = 2;
         i < scales.size() && op.coordinates != AlignCorners && border != Border::Edge && border != Border::Symmetric;
         ++i) {
        margin[i] = 1;
        crop[i] = -scales[i];
    }
    return call[0]
        .padded(margin, margin, border)
        .then(op, {Term(), Tensor::list(scales).as<float>()})
        .padded(crop, crop);
}

} // namespace

void addWindowLowerings(LoweringTable& table)
{
    addConvolutions(table);
    addPoolings(table);
    addLocalNormalizations(table);
    table.add("nearest_downsample", [](const OperationCall& call) { return downsampled(call, false); });
    table.add("area_downsample", [](const OperationCall& call) { return downsampled(call, true); });
    table.add("nearest_upsample", [](const OperationCall& call) { return enlarged(call[0], factorsOf(call)); });
    table.add("multilinear_upsample", lowerMultilinear);
}

} // namespace axiscope::nnef_format
