#include "core/ops/all.h"
#include "core/run/step_check.h"
#include "core/support/text.h"
#include "tests/support/fixtures.h"

#include <cmath>
#include <numbers>
#include <random>

using namespace axiscope;
using namespace axiscope::testing;

namespace {

using Function = ops::Binary::Function;

/// A scale before or after a layer, or after another scale. `{0}` is the type; `w` and `k` are constants.
constexpr std::array scaledForms{
    "m = matmul(x, w)  output y = mul(m, k)",
    "m = matmul(x, w)  output y = div(m, k)",
    "m = mul(x, k)  output y = matmul(m, w)",
    "m = div(x, k)  output y = matmul(m, w)",
    "m = mul(x, w)  output y = div(m, k)",
    "const zero: {0}[2] = [0, 0]  const two: {0}[2] = [2, 2]  m = matmul(x, w)  output y = batch_norm(m, k, zero, "
    "zero, two)",
};

/// Grows a graph at random, from pieces that the rules look for and pieces that only resemble them.
class RandomGraph {
public:
    explicit RandomGraph(uint64_t seed) : random_(seed)
    {
        Dims dims{between(1, 3), between(1, 4), between(3, 7), between(3, 7)};
        dims.resize(between(3, 4));
        input = randomTensor(ElementType::Float32, dims, seed);
        graph = graphOf(fmt::format("input x: f32[{}, {}] output x", chance(3) ? "batch" : std::to_string(dims[0]),
                                    join(Dims(dims.begin() + 1, dims.end()), ", ")));
        made_ = graph.body().inputs;
        for (int64_t steps = between(4, 16); steps > 0; --steps)
            grow();
        Body body = graph.body();
        body.outputs.clear();
        for (const VariableId id : made_) {
            if (id == made_.back() || chance(graph.isUsed(id) ? 12 : 2))
                body.outputs.push_back({fmt::format("y{}", body.outputs.size()), id});
        }
        graph.put(body);
    }

    int64_t between(int64_t lowest, int64_t highest)
    {
        return lowest + static_cast<int64_t>(random_() % static_cast<uint64_t>(highest - lowest + 1));
    }

    Graph graph;
    Tensor input;

private:
    bool chance(int64_t oneIn) { return between(1, oneIn) == 1; }
    template <class Item>
    Item oneOf(std::initializer_list<Item> items)
    {
        return items.begin()[between(0, std::ssize(items) - 1)];
    }

    void grow()
    {
        static constexpr std::array pieces{
            &RandomGraph::arithmetic,  &RandomGraph::arithmetic, &RandomGraph::activation, &RandomGraph::convolution,
            &RandomGraph::convolution, &RandomGraph::pooling,    &RandomGraph::pad,        &RandomGraph::transpose,
            &RandomGraph::transpose,   &RandomGraph::reshape,    &RandomGraph::cut,        &RandomGraph::combine,
            &RandomGraph::dense,       &RandomGraph::normalize,  &RandomGraph::formula,    &RandomGraph::repeat};
        Patch patch(graph, BodyId::Main);
        patch_ = &patch;
        x_ = chance(6) ? made_[between(0, std::ssize(made_) - 1)] : made_.back();
        shape_ = graph.info(x_).shape.value();
        const VariableId result = (this->*pieces[between(0, std::ssize(pieces) - 1)])();
        if (result == VariableId::None || patch.problem())
            return;
        const Shape shape = patch.info(result).shape.value_or(Shape());
        const auto isSound = [](const Extent& extent) { return extent.isAtLeast(1); };
        if (shape.size() < 2 || shape.size() > 5 || !std::ranges::all_of(shape, isSound) ||
            product(shape).isAtLeast(5000))
            return;
        if (!toDims(Shape(shape.begin() + 1, shape.end())))
            return;
        std::move(patch).applyTo(graph);
        made_.push_back(result);
    }

    int64_t rank() const { return std::ssize(shape_); }
    int64_t anyAxis() { return between(0, rank() - 1); }
    int64_t extent(int64_t axis) const { return shape_[axis].isNumber() ? shape_[axis].number() : 1; }
    VariableId add(const Operator& op, const VariableIds& inputs) { return patch_->add(op, inputs); }
    VariableId binary(Function function, VariableId a, VariableId b) { return add(ops::Binary{function}, {a, b}); }
    VariableId list(const Dims& values) { return patch_->constant(Tensor::list(values)); }
    VariableId number(double value) { return patch_->constant(Tensor::scalar(ElementType::Float32, value)); }
    VariableId weights(const Dims& dims)
    {
        return patch_->constant(randomTensor(ElementType::Float32, dims, random_()));
    }
    VariableId positive(const Dims& dims) { return add(ops::Unary{ops::Unary::Function::Exp}, {weights(dims)}); }

    Order anyOrder()
    {
        std::vector<std::string> names = Order::channelsFirst(shape_.size() - 2).names();
        if (chance(2))
            std::rotate(names.begin() + 1, names.begin() + 2, names.end());
        return Order(names);
    }

    Window anyWindow()
    {
        Window window;
        for (int64_t i = 2; i < rank(); ++i) {
            const int64_t size = between(1, 3);
            window.axes.push_back(
                {size, between(1, 2), 1, chance(2) ? 0 : between(0, size - 1), chance(2) ? 0 : between(0, size - 1)});
        }
        window.rule = chance(2) ? PaddingRule::Explicit : static_cast<PaddingRule>(between(1, 3));
        return window;
    }

    VariableId arithmetic()
    {
        Dims dims(between(0, rank()), 1);
        if (!dims.empty())
            dims.front() = extent(rank() - std::ssize(dims));
        const Function function = oneOf({Function::Add, Function::Sub, Function::Mul, Function::Div, Function::Max});
        const VariableId operand = chance(4) ? number(oneOf({1.0, 1.0, 2.0, -0.5})) : positive(dims);
        return function != Function::Div && chance(3) ? binary(function, operand, x_) : binary(function, x_, operand);
    }

    VariableId activation()
    {
        using enum ops::Unary::Function;
        if (chance(4))
            return chance(2) ? add(ops::Softmax{chance(2), anyAxis()}, {x_})
                             : add(ops::Clip(), {x_, number(-0.5), number(0.7)});
        return add(ops::Unary{oneOf({Relu, Relu, Neg, Tanh, Sigmoid, Abs})}, {x_});
    }

    VariableId convolution()
    {
        if (rank() < 3)
            return VariableId::None;
        const Order order = anyOrder();
        Window window = anyWindow();
        window.axes.back().dilation = between(1, 2);
        const bool transposed = chance(4);
        const int64_t inputs = extent(static_cast<int64_t>(order.position("C")));
        const int64_t groups = inputs % 2 == 0 && chance(2) ? 2 : 1;
        const int64_t outputs = groups * between(1, 3);
        Dims dims = window.each(&WindowAxis::size);
        dims.insert(dims.begin(), {transposed ? inputs : outputs, (transposed ? outputs : inputs) / groups});
        const Order standard =
            transposed ? Order::filter("I", "O", window.rank()) : Order::filter("O", "I", window.rank());
        const Dims from = chance(2) ? sequence(0, dims.size()) : shuffled(dims.size());
        const Order filterOrder(permuted(standard.names(), from));
        const VariableIds operands{x_, weights(permuted(dims, from)),
                                   chance(2) ? weights({outputs}) : VariableId::None};
        if (transposed)
            return add(ops::Deconvolution{window, order, filterOrder, groups}, operands);
        window.border = chance(6) ? Border::Edge : Border::Constant;
        window.rounding = chance(6) ? Rounding::CoverAll : Rounding::Floor;
        return add(ops::Convolution{window, order, filterOrder, groups}, operands);
    }

    VariableId pooling()
    {
        if (rank() < 3)
            return VariableId::None;
        Window window = anyWindow();
        window.rounding = chance(3) ? Rounding::Ceil : Rounding::Floor;
        window.border = chance(3) ? Border::Constant : Border::Ignore;
        const auto function = static_cast<ops::PoolFunction>(between(0, 1));
        return chance(8) ? add(ops::GlobalPool{function, anyOrder()}, {x_})
                         : add(ops::Pool{function, window, anyOrder()}, {x_});
    }

    VariableId pad()
    {
        Dims pads(2 * shape_.size());
        for (int64_t axis = 2; axis < rank() - (chance(2) ? 1 : 0); ++axis) {
            pads[axis] = between(0, 1);
            pads[rank() + axis] = between(chance(8) ? -1 : 0, 1);
        }
        x_ = add(ops::Pad{chance(6) ? Border::Edge : Border::Constant}, {x_, list(pads), number(chance(5) ? 0.5 : 0)});
        shape_ = patch_->info(x_).shape.value_or(shape_);
        return chance(4) || product(shape_) == 0 ? x_ : (chance(2) ? pooling() : convolution());
    }

    Dims shuffled(size_t count)
    {
        Dims from = sequence(0, count);
        for (size_t i = count; i > 1; --i)
            std::swap(from[i - 1], from[between(0, static_cast<int64_t>(i) - 1)]);
        return from;
    }

    VariableId transpose()
    {
        Dims from = chance(4) ? shuffled(shape_.size()) : sequence(0, shape_.size());
        std::rotate(from.begin() + 1, chance(2) ? from.begin() + 2 : from.end() - 1, from.end());
        return add(ops::Transpose{from}, {x_});
    }

    VariableId reshape()
    {
        if (chance(2))
            return chance(2) ? add(ops::Unsqueeze(), {x_, list({between(1, rank())})}) : add(ops::Identity(), {x_});
        const VariableId leading = add(ops::ShapeOf{0, between(1, rank() - 1)}, {x_});
        return add(ops::Reshape(), {x_, add(ops::Concat(), {leading, list(chance(2) ? Dims{-1} : Dims{1, -1})})});
    }

    VariableId cut()
    {
        const int64_t axis = between(1, rank() - 1);
        if (chance(2)) {
            const bool backwards = chance(4);
            return add(ops::Slice(),
                       {x_, list({backwards ? -1 : between(0, 1)}), list({backwards ? -99 : oneOf<int64_t>({-1, 99})}),
                        list({axis}), list({backwards ? -1 : between(1, 2)})});
        }
        if (extent(axis) < 2)
            return VariableId::None;
        const VariableIds parts = patch_->add(ops::Split{axis}, {x_}, 2);
        return chance(2) ? parts[between(0, 1)]
                         : add(ops::Concat{axis}, chance(2) ? parts : VariableIds{parts[1], parts[0]});
    }

    VariableId combine()
    {
        VariableIds alike = made_;
        std::erase_if(alike, [&](VariableId id) { return graph.info(id).shape != shape_; });
        const VariableId other = alike[between(0, std::ssize(alike) - 1)];
        return chance(2) ? add(ops::Concat{between(1, rank() - 1)}, {x_, other})
                         : binary(oneOf({Function::Add, Function::Sub, Function::Max}), other, x_);
    }

    VariableId dense()
    {
        const VariableId rows = chance(2) ? add(ops::Flatten(), {x_}) : x_;
        const Extent features = patch_->info(rows).shape.value().back();
        const bool swapped = chance(2);
        if (!features.isNumber())
            return VariableId::None;
        return add(ops::MatMul{false, swapped},
                   {rows, weights(swapped ? Dims{3, features.number()} : Dims{features.number(), 3})});
    }

    VariableId normalize()
    {
        const int64_t axis = between(1, rank() - 1);
        const Dims channels{extent(axis)};
        if (chance(3))
            return add(ops::Reduce{ops::Reduce::Function::Mean, chance(2)}, {x_, list({axis})});
        return add(ops::BatchNorm{axis},
                   {x_, weights(channels), weights(channels), weights(channels), positive(channels)});
    }

    VariableId formula()
    {
        using enum ops::Unary::Function;
        if (chance(2)) {
            const VariableId gate =
                add(ops::Unary{Erf}, {binary(Function::Div, x_, number(chance(4) ? 2 : std::numbers::sqrt2))});
            return binary(Function::Mul, binary(Function::Mul, x_, binary(Function::Add, gate, number(1))),
                          number(0.5));
        }
        const ops::Reduce mean{ops::Reduce::Function::Mean};
        const VariableId axes = list({chance(4) ? 1 : -1});
        const VariableId centred = chance(3) ? x_ : binary(Function::Sub, x_, add(mean, {x_, axes}));
        const VariableId variance = add(mean, {binary(Function::Mul, centred, centred), axes});
        return binary(Function::Div, centred, add(ops::Unary{Sqrt}, {binary(Function::Add, variance, number(0.1))}));
    }

    VariableId repeat()
    {
        const Node* node = graph.producer(x_);
        return node == nullptr || node->outputs.size() > 1 ? VariableId::None
                                                           : binary(Function::Add, add(node->op, node->inputs), x_);
    }

    std::mt19937_64 random_;
    VariableIds made_;
    Patch* patch_ = nullptr;
    VariableId x_ = VariableId::None;
    Shape shape_;
};

} // namespace

class RandomPassesTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    /// AXISCOPE_RANDOM_GRAPHS sets how many graphs are tried.
    void anySequenceOfPassesEndsAndKeepsTheOutputs()
    {
        const std::vector<Pass> all = toolbox().allPasses();
        const int count = std::max(qEnvironmentVariableIntValue("AXISCOPE_RANDOM_GRAPHS"), 600);
        std::map<std::string, size_t> rewrites;
        for (int seed = 0; seed < count; ++seed) {
            RandomGraph random(static_cast<uint64_t>(seed));
            std::vector<Pass> passes = seed % 3 == 0 ? toolbox().passes : std::vector<Pass>();
            for (int64_t more = random.between(1, 24); more > 0; --more)
                passes.push_back(all[random.between(0, std::ssize(all) - 1)]);
            const NamedTensors inputs{{"x", random.input}};
            const std::string fault = messageOf([&] {
                const std::vector<Tensor> expected = runGraph(random.graph, inputs);
                const History history = recordPasses(random.graph, passes);
                const std::vector<StepCheck> checks = checkSteps(history, completeInputs(random.graph, inputs));
                for (size_t i = 0; i < checks.size(); ++i) {
                    const Step& step = history.steps()[i];
                    ++rewrites[passes[step.pass].name];
                    if (checks[i].changesResults || !checks[i].largestDifference)
                        fail("\"{}\" changes results by {}. {}", step.reason, checks[i].largestDifference.value_or(NAN),
                             checks[i].obstacle);
                }
                const std::vector<Tensor> actual = runGraph(history.result(), inputs);
                for (size_t i = 0; i < expected.size(); ++i) {
                    const double scale = largestDifference(expected[i], Tensor(expected[i].type(), expected[i].dims()));
                    if (!(largestDifference(actual[i], expected[i]) <= 1e-4 * std::max(scale, 1.0)))
                        fail("Output {} differs by {}.", i, largestDifference(actual[i], expected[i]));
                }
            });
            QVERIFY2(fault == "no diagnostic",
                     fmt::format("Seed {}: {}\n{}", seed, fault, textOf(random.graph)).c_str());
        }
        // These graphs have no calls, loops, sequences, SpaceToBatch, squeeze, attention, float64 or quantization;
        // every other pass must have had work.
        const std::set<std::string> idle{"inline-calls",   "resolve-sequences",  "unroll-loops",
                                         "narrow-windows", "recognise-dilation", "recognise-attention",
                                         "narrow-float64", "remove-quantization"};
        for (const Pass& pass : all)
            QVERIFY2(rewrites[pass.name] > 0 || idle.contains(pass.name), pass.name.c_str());
    }

    /// Where a type is enough for the original to agree with float64, it must be enough for the rewritten model.
    void scalesOfAnySizeKeepTheOutputs()
    {
        std::mt19937_64 random(1);
        for (const auto& [type, mostBits] : {std::pair("f16", 15), {"bf16", 126}, {"f32", 126}}) {
            const auto anySize = [&random, most = mostBits] {
                return std::ldexp(1.0, static_cast<int>(random() % static_cast<uint64_t>(2 * most)) - most);
            };
            std::array<int, 2> outcomes{};
            for (size_t trial = 0; trial < 900; ++trial) {
                const double w = anySize();
                const double k = anySize();
                const double x = anySize();
                const std::string text = fmt::format(
                    "input x: {{0}}[1, 2]  const w: {{0}}[2, 2] = [{}, {}, {}, {}]  const k: {{0}}[2] = [{}, {}]  {}",
                    w * 1.375, w, w * 1.125, w * 1.75, k * 1.625, k * 1.25, scaledForms[trial % scaledForms.size()]);
                const NamedTensors inputs{{"x", Tensor::of<double>({1, 2}, {x, x * 1.5})}};
                const std::vector<double> exact =
                    runGraph(graphOf(fmt::format(fmt::runtime(text), "f64")), inputs)[0].reals();
                const auto agrees = [&](const Graph& graph, double tolerance) {
                    return std::ranges::equal(runGraph(graph, inputs)[0].reals(), exact,
                                              [&](double a, double b) { return std::abs(a - b) <= tolerance * b; });
                };
                const Graph original = graphOf(fmt::format(fmt::runtime(text), type));
                if (!agrees(original, 0.01))
                    continue;
                const Graph rewritten = runPasses(original, toolbox().passes);
                QVERIFY2(agrees(rewritten, 0.02), fmt::format("x = {}\n{}", x, textOf(original)).c_str());
                ++outcomes[rewritten.nodeCount() < original.nodeCount() ? 1 : 0];
            }
            QVERIFY(outcomes[0] > 0 && outcomes[1] > 0);
        }
    }
};

QTEST_GUILESS_MAIN(RandomPassesTest)
#include "random_passes_test.moc"
