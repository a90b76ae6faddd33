#include "core/diagram/diagram.h"
#include "core/diagram/layer_list.h"
#include "core/support/text.h"
#include "tests/support/onnx_fixtures.h"

using namespace axiscope;
using namespace axiscope::testing;

namespace {

/// Writes a network in ONNX's text. Each function adds nodes, and gives the name of their result.
class NetworkText {
public:
    /// The names of the next nodes start with this.
    std::string prefix = "n";

    std::string node(const std::string& type, const std::vector<std::string>& inputs)
    {
        const std::string name = fmt::format("v{}", names_.size());
        names_.push_back(prefix + name);
        text_ += fmt::format(" {} = {} ({})", name, type, join(inputs, ", "));
        return name;
    }
    std::string weights(const Dims& dims)
    {
        weights_.push_back(dims);
        return fmt::format("w{}", weights_.size() - 1);
    }
    std::string list(const Dims& values)
    {
        return node(fmt::format("Constant <value_ints = [{}]>", join(values, ", ")), {});
    }
    std::string conv(const std::string& x, int64_t from, int64_t to, int64_t size, int64_t groups = 1)
    {
        return node(fmt::format("Conv <pads = [{0}, {0}, {0}, {0}], group = {1}>", size / 2, groups),
                    {x, weights({to, from / groups, size, size})});
    }
    std::string relu(const std::string& x) { return node("Relu", {x}); }
    std::string linear(const std::string& x, int64_t from, int64_t to)
    {
        return node("MatMul", {x, weights({from, to})});
    }
    std::string norm(const std::string& x) { return node("LayerNormalization", {x, weights({8})}); }

    /// Two heads of 4, on 5 tokens.
    std::string attention(const std::string& x, const std::string& mask, const char* weighting = "Softmax")
    {
        const auto heads = [&](const char* order) {
            return node(fmt::format("Transpose <perm = [{}]>", order),
                        {node("Reshape", {linear(x, 8, 8), list({1, 5, 2, 4})})});
        };
        const std::string scores = node("Add", {node("MatMul", {heads("0, 2, 1, 3"), heads("0, 2, 3, 1")}), mask});
        const std::string mixed = node("MatMul", {node(weighting, {scores}), heads("0, 2, 1, 3")});
        return linear(node("Reshape", {node("Transpose <perm = [0, 2, 1, 3]>", {mixed}), list({1, 5, 8})}), 8, 8);
    }
    std::string decoderLayer(const std::string& x, const std::string& mask, int64_t width = 16)
    {
        const std::string middle = node("Add", {x, attention(norm(x), mask)});
        const std::string normal = norm(middle);
        const std::string gate = linear(normal, 8, width);
        const std::string gated = node("Mul", {node("Mul", {gate, node("Sigmoid", {gate})}), linear(normal, 8, width)});
        return node("Add", {middle, linear(gated, width, 8)});
    }
    std::string invertedResidual(const std::string& x)
    {
        const std::string wide = relu(conv(relu(conv(x, 4, 16, 1)), 16, 16, 3, 16));
        const std::string narrow = relu(conv(node("GlobalAveragePool", {wide}), 16, 2, 1));
        return node("Add", {x, conv(node("Mul", {wide, node("Sigmoid", {conv(narrow, 2, 16, 1)})}), 16, 4, 1)});
    }

    onnx::ModelProto model(const std::string& inputs, const std::string& output) const
    {
        onnx::ModelProto model = onnxModel(fmt::format("g ({}) => (float {}) {{{} }}", inputs, output, text_));
        model.mutable_graph()->mutable_output(0)->mutable_type()->mutable_tensor_type()->clear_shape();
        for (size_t i = 0; i < names_.size(); ++i)
            model.mutable_graph()->mutable_node(static_cast<int>(i))->set_name(names_[i]);
        for (size_t i = 0; i < weights_.size(); ++i)
            addWeights(model, fmt::format("w{}", i), weights_[i]);
        return model;
    }

private:
    std::string text_;
    std::vector<std::string> names_;
    std::vector<Dims> weights_;
};

constexpr const char* image = "float[1, 4, 16, 16] x";
constexpr const char* tokens = "float[1, 5, 8] x, int64[1, 5] seen";

std::string titlesOf(const Diagram& diagram)
{
    return join(diagram.cards, " | ", [](const Diagram::Card& card) { return card.isEnd() ? "end" : card.title; });
}

} // namespace

class StructureTest : public QObject {
    Q_OBJECT

    Scratch scratch_;

    ModelSnapshot snapshotOf(const onnx::ModelProto& model) const
    {
        return ModelSnapshot(openFile(writeModel(scratch_, model)));
    }
    /// With `opens`, as on a screen that has room for everything.
    static Diagram blocksOf(const ModelSnapshot& snapshot, bool opens = true)
    {
        const auto outline =
            std::make_shared<const Outline>(snapshot, std::make_shared<const Scopes>(snapshot), BodyId::Main);
        Folding folding;
        folding.reset(*outline, Level::Blocks);
        openWhatFits(*outline, folding, [&](const Folding&) { return opens; });
        return diagramOf(snapshot, outline, {folding});
    }
    ModelSnapshot decoder(const Dims& widths) const
    {
        NetworkText text;
        const std::string mask = text.node("Log", {text.node("Cast <to = 1>", {"seen"})});
        std::string x = "x";
        for (const int64_t width : widths)
            x = text.decoderLayer(x, mask, width);
        return snapshotOf(text.model(tokens, x));
    }

    /// The titles and lines of all groups, each between bars.
    std::string wordsOf(const onnx::ModelProto& model) const
    {
        const Scopes scopes(snapshotOf(model));
        std::string words = "|";
        for (size_t i = 1; i < scopes.size(); ++i) {
            const Scope& scope = scopes[static_cast<ScopeId>(i)];
            words +=
                (scope.kind == ScopeKind::Repetition ? "repeated" : scope.title) + "|" + join(scope.lines, "|") + "|";
        }
        return words;
    }
    bool says(const onnx::ModelProto& model, const char* text) const
    {
        return wordsOf(model).find(text) != std::string::npos;
    }

private Q_SLOTS:
    void aConvolutionIsOneLayerWithItsPadNormAndActivation()
    {
        NetworkText text;
        const std::string padded = text.node("Pad", {"x", text.list({0, 0, 0, 0, 0, 0, 1, 1})});
        const std::string four = text.weights({4});
        const std::string normal =
            text.node("BatchNormalization", {text.conv(padded, 4, 4, 3), four, four, four, four});
        const std::string active = text.node("Mul", {normal, text.node("Sigmoid", {normal})});
        const std::string flat = text.node("Flatten", {text.node("GlobalAveragePool", {active})});
        const ModelSnapshot snapshot =
            snapshotOf(text.model(image, text.node("Add", {text.linear(flat, 4, 3), text.weights({3})})));
        const std::vector<ListedLayer> layers = layersOf(snapshot);
        COMPARE_TEXT(join(layers, " | ", std::mem_fn(&ListedLayer::title)),
                     "Conv 3×3 · Norm · SiLU | Global avg pool | Linear");
        QCOMPARE(layers[0].nodes.size(), 5U);
        QVERIFY(snapshot.graph().node(layers[0].main).op.name() == "Conv");
    }

    void aRepeatedBlockIsDrawnOnceAndStandsForAll()
    {
        const ModelSnapshot snapshot = decoder({16, 16, 16});
        const Diagram diagram = blocksOf(snapshot);
        COMPARE_TEXT(
            titlesOf(diagram),
            "Attention mask or bias | end | Layer norm | Attention | Add | Layer norm | Gated MLP | Add | end");
        COMPARE_TEXT(diagram.cards[3].lines.at(0), "2 heads of 4");
        COMPARE_TEXT(diagram.cards[6].lines.at(0), "8 → 16 → 8 · SiLU");
        COMPARE_TEXT(diagram.outline->titleOf(diagram.bands.at(0).group), "Transformer block  × 3");
        QVERIFY(diagram.bands[0].isOnce && !diagram.outline->scopeOf(diagram.bands[0].group).variesInSize);
        // The mask, and both residuals.
        for (const Diagram::Link link : {Diagram::Link{0, 0, 3}, {1, 0, 4}, {4, 0, 7}})
            QCOMPARE(std::ranges::count(diagram.links, link), 1);
        snapshot.graph().forEachNode([&](const Node& node) {
            QVERIFY(node.op.name() != "Softmax" || diagram.cardOf(node.id) == 3U);
            QVERIFY(node.op.name() != "Sigmoid" || diagram.cardOf(node.id) == 6U);
        });
        QCOMPARE(std::ranges::count(layersOf(snapshot), "Gated MLP", &ListedLayer::blockKind), 3 * 4);
    }

    void blocksOfOtherSizesSaySo()
    {
        const Diagram diagram = blocksOf(decoder({16, 16, 32}));
        QVERIFY(diagram.outline->scopeOf(diagram.bands.at(0).group).variesInSize);
    }

    void productsWithoutASoftmaxAreNotCalledAttention()
    {
        NetworkText text;
        const std::string result = text.attention(text.norm("x"), text.weights({5}), "Relu");
        for (const ListedLayer& layer : layersOf(snapshotOf(text.model(tokens, result))))
            QVERIFY((layer.title + layer.blockKind).find("ttention") == std::string::npos);
    }

    void blocksHaveTheNamesThatTheModelGivesThem()
    {
        NetworkText text;
        std::string x = text.conv("x", 4, 4, 3);
        for (int block = 3; block <= 5; ++block) {
            text.prefix = fmt::format("block_{}_", block);
            x = text.invertedResidual(x);
        }
        const ModelSnapshot snapshot = snapshotOf(text.model(image, x));
        const Diagram diagram = blocksOf(snapshot);
        COMPARE_TEXT(diagram.outline->titleOf(diagram.bands.at(0).group), "Inverted residual  × 3  block_3 … 5");
        VERIFY_CONTAINS(titlesOf(diagram),
                        "Conv 1×1 · ReLU | Depthwise 3×3 · ReLU | Squeeze and excitation | Conv 1×1 | Add");
        for (const ListedLayer& layer : layersOf(snapshot))
            QVERIFY(layer.name.starts_with(layer.blockName));
    }

    void modulesKeepEqualBlocksApart()
    {
        NetworkText text;
        std::string x = "x";
        for (int block = 0; block < 5; ++block) {
            text.prefix = fmt::format("/{}/layers.{}/", block < 3 ? "encoder" : "decoder", block % 3);
            x = text.node("Add", {x, text.conv(text.relu(text.conv(x, 4, 4, 3)), 4, 4, 3)});
        }
        const Diagram diagram = blocksOf(snapshotOf(text.model(image, x)), false);
        COMPARE_TEXT(diagram.outline->titleOf(diagram.cards.at(1).group), "Residual block  × 3  encoder.layers.0 … 2");
        COMPARE_TEXT(diagram.outline->titleOf(diagram.cards.at(2).group), "Residual block  × 2  decoder.layers.0 … 1");
    }

    void blocksThatAreWiredOtherwiseAreNotCountedAsRepeats()
    {
        NetworkText text;
        std::string x = "x";
        for (int block = 0; block < 6; ++block) {
            const std::string first = text.relu(text.conv(x, 4, 4, 3));
            x = text.node("Add", {block == 2 ? first : x, text.conv(first, 4, 4, 3)});
        }
        const Diagram diagram = blocksOf(snapshotOf(text.model(image, x)), false);
        COMPARE_TEXT(join(diagram.cards, " ", [](const Diagram::Card& card) { return std::to_string(card.repeats); }),
                     "0 2 0 0 3 0");
    }

    void attentionBeforeWideConvolutionsIsNoTransformerBlock()
    {
        for (const int64_t size : {1, 3}) {
            NetworkText text;
            const auto conv = [&](const std::string& x) {
                return text.node(fmt::format("Conv <pads = [{0}, {0}]>", size / 2), {x, text.weights({5, 5, size})});
            };
            const std::string middle = text.node("Add", {"x", text.attention(text.norm("x"), text.weights({5}))});
            const std::string result = text.node("Add", {middle, conv(text.relu(conv(middle)))});
            QCOMPARE(says(text.model(tokens, result), "|Transformer block|"), size == 1);
        }
    }

    void aResidualAroundAStackIsNoTransformerBlock()
    {
        NetworkText text;
        const std::string mask = text.weights({5});
        const std::string stack = text.decoderLayer(text.decoderLayer(text.linear("x", 8, 8), mask), mask);
        const Diagram diagram = blocksOf(snapshotOf(text.model(tokens, text.node("Add", {"x", stack}))), false);
        COMPARE_TEXT(titlesOf(diagram), "end | Residual block | end | end");
    }

    void attentionIsCrossOnlyIfItsKeysComeFromElsewhere()
    {
        for (const bool isCross : {false, true}) {
            NetworkText text;
            const std::string query = text.linear("x", 8, 8);
            const std::string key = text.node("Transpose <perm = [0, 2, 1]>", {text.linear(isCross ? "y" : "x", 8, 8)});
            const std::string scores = text.node(
                "Add", {text.node("MatMul", {query, key}), isCross ? text.weights({5}) : text.linear("y", 8, 5)});
            const std::string result =
                text.node("MatMul", {text.node("Softmax", {scores}), text.linear(isCross ? "y" : "x", 8, 8)});
            VERIFY_CONTAINS(wordsOf(text.model("float[1, 5, 8] x, float[1, 5, 8] y", result)),
                            isCross ? "|Cross-attention|" : "|Attention|");
        }
    }

    void branchesWithOtherBodiesAreNoRepeats()
    {
        for (const bool areEqual : {false, true}) {
            NetworkText text;
            std::string x = "x";
            for (const char* type : {"Sin", "Cos", "Exp", "Abs"}) {
                const std::string branch =
                    fmt::format("If <then_branch = a () => (float[5, 8] p{0}) {{ p{0} = {1} ({0}) }}, else_branch = b "
                                "() => (float[5, 8] q{0}) {{ q{0} = Neg ({0}) }}>",
                                x, areEqual ? "Sin" : type);
                x = text.linear(text.node("Add", {text.node(branch, {"c"}), x}), 8, 8);
            }
            QCOMPARE(says(text.model("float[5, 8] x, bool c", x), "|repeated|"), areEqual);
        }
    }

    void onlyALayerNormIsCalledSo()
    {
        const auto wordsFor = [&](const char* axes, const Dims& scale, bool centres) {
            NetworkText text;
            const std::string mean = fmt::format("ReduceMean <axes = [{}]>", axes);
            const std::string centred = text.node("Sub", {"x", text.node(mean, {"x"})});
            const std::string variance = text.node(mean, {text.node("Mul", {centred, centred})});
            const std::string root =
                text.node("Sqrt", {text.node("Add", {variance, text.node("Constant <value_float = 0.001>", {})})});
            onnx::ModelProto model = text.model(
                image, text.node("Mul", {text.node("Div", {centres ? centred : "x", root}), text.weights(scale)}));
            model.mutable_opset_import(0)->set_version(17);
            return wordsOf(model);
        };
        VERIFY_CONTAINS(wordsFor("3", {16}, true), "|Layer norm|");
        VERIFY_CONTAINS(wordsFor("3", {16}, false), "|Normalization|");
        VERIFY_CONTAINS(wordsFor("2, 3", {4, 1, 1}, true), "|Normalization|");
    }

    void anMlpNamesAllItsActivationsAndAFewWidths()
    {
        NetworkText text;
        std::string x = "x";
        for (int64_t width = 8; width < 14; ++width)
            x = text.node(width < 10 ? "Relu" : "Tanh", {text.linear(x, width, width + 1)});
        VERIFY_CONTAINS(wordsOf(text.model(tokens, x)), "|8 → 9 → 10 → … → 14 · ReLU, Tanh|");
    }

    void dataOnTheRightIsNotTakenForWeights()
    {
        NetworkText text;
        QVERIFY(!says(text.model("float[5, 8] x", text.node("MatMul", {text.weights({3, 5}), "x"})), "5 → 8"));
    }

    void anUpsamplingHasAFactorOnlyIfItsAxesAgree()
    {
        for (const int64_t height : {16, 32, 64}) {
            NetworkText text;
            const std::string result = text.node("Resize", {"x", "", "", text.list({1, 4, height, 32})});
            VERIFY_CONTAINS(wordsOf(text.model(image, result)), height == 32 ? "|Upsample ↑2|" : "|Upsample|");
        }
    }

    void whatFollowsFromNoiseIsDrawn()
    {
        NetworkText text;
        const std::string noise = text.relu(text.linear(text.node("RandomNormal <shape = [5, 2]>", {}), 2, 8));
        VERIFY_CONTAINS(wordsOf(text.model(tokens, text.node("Add", {"x", noise}))), "|Linear · ReLU|");
    }

    void unrelatedLayersAreTitledByTheirCount()
    {
        NetworkText text;
        std::string x = text.linear(text.norm("x"), 8, 8);
        for (const char* type : {"Hardmax", "Relu", "Tanh", "Elu", "Selu", "Softplus", "Softsign"})
            x = text.node(type, {x});
        VERIFY_CONTAINS(wordsOf(text.model(tokens, x)), " layers|");
    }

    void eachResolutionOfAUIsAStage()
    {
        NetworkText text;
        const auto twice = [&](const std::string& x, int64_t from) {
            return text.relu(text.conv(text.relu(text.conv(x, from, 4, 3)), 4, 4, 3));
        };
        const auto down = [&](const std::string& x) {
            return twice(text.node("MaxPool <kernel_shape = [2, 2], strides = [2, 2]>", {x}), 4);
        };
        const auto up = [&](const std::string& x, const std::string& skip) {
            const std::string larger = text.node("ConvTranspose <strides = [2, 2]>", {x, text.weights({4, 4, 2, 2})});
            return twice(text.node("Concat <axis = 1>", {skip, larger}), 8);
        };
        const std::string top = twice("x", 4);
        const std::string middle = down(top);
        const Diagram diagram = blocksOf(snapshotOf(text.model(image, up(up(down(middle), middle), top))));
        COMPARE_TEXT(
            join(diagram.cards, " ",
                 [](const Diagram::Card& card) { return card.halvings ? std::to_string(*card.halvings) : "-"; }),
            "- 0 1 2 1 0 -");
        QCOMPARE(std::ranges::count(diagram.links, Diagram::Link{1, 0, 5}) +
                     std::ranges::count(diagram.links, Diagram::Link{2, 0, 4}),
                 2);
    }
};

QTEST_GUILESS_MAIN(StructureTest)
#include "structure_test.moc"
