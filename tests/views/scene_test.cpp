#include "core/edits/edit_text.h"
#include "core/model/extract.h"
#include "tests/support/onnx_fixtures.h"
#include "views/canvas/graph_view.h"
#include "views/canvas/picture_file.h"
#include "views/canvas/viewing.h"
#include "views/qt_text.h"
#include "views/work/search.h"

#include <QXmlStreamReader>

#include <random>

using namespace axiscope;
using namespace axiscope::testing;

namespace {

using Kind = Diagram::Card::Kind;

struct Plan {
    std::string name;
    std::string type;
    std::vector<std::string> inputs;
};

/// Each node's output has the node's name. The input is x, and the last node gives the output.
onnx::ModelProto modelOf(const std::vector<Plan>& plans)
{
    onnx::ModelProto model = onnxModel("g (float[2, 4] x) => (float[2, 4] y) { y = Relu (x) }");
    onnx::GraphProto& graph = *model.mutable_graph();
    graph.clear_node();
    for (const Plan& plan : plans) {
        onnx::NodeProto& node = *graph.add_node();
        node.set_name(plan.name);
        node.set_op_type(plan.type);
        node.add_output(plan.name);
        for (const std::string& input : plan.inputs)
            node.add_input(input);
    }
    graph.mutable_output(0)->set_name(plans.back().name);
    return model;
}

/// A stem, residual blocks of four nodes, and a head. `prefix` names a block's scope.
std::vector<Plan> residualNetwork(size_t blocks, const std::function<std::string(size_t)>& prefix)
{
    std::vector<Plan> plans{{"stem", "Abs", {"x"}}};
    for (size_t i = 0; i < blocks; ++i) {
        const std::string in = plans.back().name;
        const std::string own = prefix(i);
        plans.insert(plans.end(), {{own + "a", "Tanh", {in}},
                                   {own + "b", "Neg", {own + "a"}},
                                   {own + "c", "Add", {own + "b", in}},
                                   {own + "d", "Relu", {own + "c"}}});
    }
    plans.push_back({"head", "Exp", {plans.back().name}});
    return plans;
}

std::string flat(size_t block)
{
    return fmt::format("n{}", block);
}

/// Scopes that interleave, and links from anywhere.
std::vector<Plan> tangle(size_t count, unsigned seed)
{
    std::mt19937 random(seed);
    std::vector<Plan> plans{{"first", "Abs", {"x"}}};
    for (size_t i = 1; i < count; ++i) {
        const std::string scope = fmt::format("/s{}/t{}/", (i + random() % 3) / 40, (i + random() % 2) / 9);
        const std::string near = plans[i - 1 - random() % std::min<size_t>(i, 2)].name;
        plans.push_back(random() % 3 == 0 ? Plan{scope + flat(i), "Add", {near, plans[random() % i].name}}
                                          : Plan{scope + flat(i), random() % 2 == 0 ? "Neg" : "Relu", {near}});
    }
    return plans;
}

std::string titlesOf(const Scene& scene)
{
    std::string text;
    for (const Diagram::Card& card : scene.diagram.cards)
        text += (text.empty() ? "" : " | ") +
                (card.kind == Kind::Group ? scene.diagram.outline->titleOf(card.group) : card.title);
    return text;
}

/// Empty if nothing overlaps, no wire crosses a box, and every frame holds just its own cards.
std::string faultOf(const Scene& scene)
{
    std::vector<QRectF> boxes = scene.stubFrames;
    for (size_t card = 0; card < scene.frames.size(); ++card) {
        boxes.push_back(scene.frames[card]);
        if (!SceneStyle::holdsChips(scene.diagram.cards[card]))
            std::ranges::copy(scene.labels[card], std::back_inserter(boxes));
    }
    for (const Scene::Outlined& outlined : scene.outlined) {
        boxes.push_back(outlined.caption);
        const auto band = std::ranges::find(scene.diagram.bands, outlined.group, &Diagram::Band::group);
        const std::vector<size_t> held = scene.cardIndex.within(outlined.frame);
        const auto isOwn = [&](size_t card) {
            return card >= band->begin && card < band->end && outlined.frame.contains(scene.boundsOf(card));
        };
        if (held.size() != band->end - band->begin || !std::ranges::all_of(held, isOwn))
            return "A frame doesn't hold just its own cards.";
    }
    const BoxIndex index(boxes);
    for (const QRectF& box : boxes) {
        if (index.within(box).size() != 1 || !QRectF({}, scene.size).contains(box))
            return "Two boxes overlap, or one is outside the picture.";
    }
    for (const layout::Strand& strand : scene.strands) {
        // A curve stays within the rectangle of its two ends.
        for (size_t i = 1; i < strand.points.size(); ++i) {
            const QPointF from(strand.points[i - 1].x, strand.points[i - 1].y);
            const QPointF to(strand.points[i].x, strand.points[i].y);
            const bool isAcross = strand.isDetour && scene.alongFlow(from).y() == scene.alongFlow(to).y();
            const QPointF slack = scene.alongFlow(isAcross ? QPointF(-0.01, 0.005) : QPointF(0.005, -0.01));
            const QRectF hull = QRectF(from, to).normalized().adjusted(-slack.x(), -slack.y(), slack.x(), slack.y());
            if (from != to && !index.within(hull).empty())
                return fmt::format("A wire crosses box {} of {} at {}, {}.", index.within(hull).front(), boxes.size(),
                                   from.x(), from.y());
        }
    }
    size_t drawn = 0;
    for (const layout::Strand& strand : scene.strands)
        drawn += strand.to ? strand.wires : 0;
    return drawn >= scene.diagram.links.size() ? "" : "A link is not drawn.";
}

/// Counts what is drawn.
class Tally : public Surface {
public:
    void box(const QRectF& /*rect*/, double /*radius*/, const QColor& /*fill*/, const Stroke& /*stroke*/) override
    {
        ++marks;
    }
    void path(const QPainterPath& path, const QColor& /*fill*/, const Stroke& /*stroke*/) override
    {
        marks += path.elementCount();
    }
    void text(const QPointF& /*at*/, const QFont& /*font*/, const QColor& /*colour*/,
              const std::string& /*text*/) override
    {
        ++marks;
    }
    int marks = 0;
};

/// CIELAB, as someone sees it whose vision applies this matrix to linear light.
std::array<double, 3> perceived(const QColor& colour, const std::array<double, 9>& vision)
{
    const auto apply = [](const std::array<double, 9>& matrix, const std::array<double, 3>& values) {
        std::array<double, 3> result{};
        for (size_t i = 0; i < 9; ++i)
            result[i / 3] += matrix[i] * values[i % 3];
        return result;
    };
    std::array<double, 3> light{colour.redF(), colour.greenF(), colour.blueF()};
    for (double& each : light)
        each = each <= 0.04045 ? each / 12.92 : std::pow((each + 0.055) / 1.055, 2.4);
    light = apply(vision, light);
    for (double& each : light)
        each = std::clamp(each, 0.0, 1.0);
    light = apply({0.4339, 0.3762, 0.1899, 0.2126, 0.7152, 0.0722, 0.0177, 0.1095, 0.8728}, light);
    for (double& each : light)
        each = each > 0.008856 ? std::cbrt(each) : 7.787 * each + 16.0 / 116;
    return {116 * light[1] - 16, 500 * (light[0] - light[1]), 200 * (light[1] - light[2])};
}

constexpr const char* reshaping =
    R"(g (float[batch, 6] x) => (float[batch, 2, 3] y) <int64[1] first = {0}, int64[2] rest = {2, 3}> {
    a = Relu (x)  size = Shape (x)  n = Gather (size, first)  target = Concat <axis = 0> (n, rest)
    b = Neg (a)  y = Reshape (b, target) })";

} // namespace

class SceneTest : public QObject {
    Q_OBJECT

    Scratch scratch_;

    ModelSnapshot snapshotOf(const onnx::ModelProto& model, const ShapeBindings& bindings = {}) const
    {
        return ModelSnapshot(openFile(writeModel(scratch_, model), bindings));
    }
    static std::shared_ptr<const Scene> opened(const ModelSnapshot& snapshot, Viewing viewing = {})
    {
        viewing.level = Level::Nodes;
        return sceneFor(snapshot, viewing, {.mayDraft = false});
    }
    static std::shared_ptr<const Scene> atFirst(const ModelSnapshot& snapshot)
    {
        Viewing viewing;
        return sceneFor(snapshot, viewing);
    }
    static std::string found(const ModelSnapshot& snapshot, const QString& query)
    {
        std::string names;
        for (const SearchHit& hit : search(snapshot, query))
            names += " " + (hit.node != NodeId::None ? labelOf(snapshot.graph().node(hit.node))
                                                     : snapshot.graph().variable(hit.input).name);
        return names;
    }

private Q_SLOTS:
    void aNodeInARepetitionIsUncovered()
    {
        std::vector<Plan> plans = residualNetwork(60, [](size_t i) { return fmt::format("/layers.{}/", i); });
        // An exporter's helper node, which has no scope of its own.
        plans[10].name = plans[11].inputs[0] = "Neg_17";
        const ModelSnapshot snapshot = snapshotOf(modelOf(plans));
        QVERIFY(atFirst(snapshot)->outlined.at(0).isOnce);
        Viewing viewing;
        const NodeId sought = findNode(snapshot.graph(), "Neg_17");
        const auto scene = sceneFor(snapshot, viewing, {{sought}, true});
        const size_t card = scene->cardOf(sought).value();
        QCOMPARE(scene->diagram.cards[card].node, sought);
        QCOMPARE(std::ranges::count(scene->diagram.cards, Kind::Group, &Diagram::Card::kind), 58);
        COMPARE_TEXT(scene->diagram.outline->scopeOf(scene->diagram.groupsAround(card).at(1)).name, "layers.2");
    }

    void scopesComeFromTheExportersMetadata()
    {
        onnx::ModelProto model = modelOf(residualNetwork(1, flat));
        for (int i = 1; i <= 4; ++i) {
            onnx::StringStringEntryProto entry;
            entry.set_key("namespace");
            entry.set_value(": nets.Net/trunk.0: nets.parts.Residual/relu_3: aten.relu.default");
            onnx::NodeProto& node = *model.mutable_graph()->mutable_node(i);
            // Field 9, which older releases of ONNX don't know.
            QVERIFY(node.MergeFromString("\x4a" + std::string(1, static_cast<char>(entry.ByteSizeLong())) +
                                         entry.SerializeAsString()));
        }
        // The exporter's own optimizer makes nodes without metadata, whose weights still tell where they belong.
        addWeights(model, "trunk.0.scale.weight", {4});
        model.mutable_graph()->mutable_node(0)->set_op_type("Mul");
        model.mutable_graph()->mutable_node(0)->add_input("trunk.0.scale.weight");
        const auto scene = atFirst(snapshotOf(model));
        const Outline& outline = *scene->diagram.outline;
        COMPARE_TEXT(outline.scopeOf(1).name + " " + outline.scopeOf(1).type, "trunk.0 Residual");
        QCOMPARE(outline.nodesOf(1).size(), 5U);
    }

    void aLargeGraphWithoutStructureOpensInSections()
    {
        std::mt19937 random(3);
        std::vector<Plan> plans{{"first", "Abs", {"x"}}};
        for (size_t i = 1; i < 3000; ++i)
            plans.push_back({flat(i),
                             std::array{"Abs", "Neg", "Relu", "Tanh", "Exp", "Cos", "Sin"}[random() % 7],
                             {plans.back().name}});
        const auto scene = atFirst(snapshotOf(modelOf(plans)));
        QVERIFY(scene->diagram.cards.size() < 40);
        QVERIFY(std::ranges::all_of(scene->diagram.cardAt, [](const auto& card) { return card.has_value(); }));
    }

    void nothingOverlaps_data()
    {
        QTest::addColumn<QString>("model");
        QTest::newRow("a tangle") << "tangle";
        QTest::newRow("the sample") << fromPath(sourcePath("resources/samples/sample.onnx"));
        QTest::newRow("in columns") << fromPath(sourcePath("tests/data/pairs/mobilenet-1/a.onnx"));
        // Set this to a folder to try the ONNX files at any depth in it as well.
        if (const QString folder = qEnvironmentVariable("AXISCOPE_TEST_MODELS"); !folder.isEmpty()) {
            for (const auto& entry : std::filesystem::recursive_directory_iterator(toPath(folder))) {
                if (entry.path().extension() == ".onnx")
                    QTest::newRow(entry.path().parent_path().filename().c_str()) << fromPath(entry.path());
            }
        }
    }

    void nothingOverlaps()
    {
        QFETCH(QString, model);
        const ModelSnapshot snapshot =
            model == "tangle" ? snapshotOf(modelOf(tangle(700, 1))) : ModelSnapshot(openFile(toPath(model)));
        std::mt19937 random(5);
        Viewing layers{.level = Level::Layers};
        COMPARE_TEXT(faultOf(*sceneFor(snapshot, layers, {.mayDraft = false})), "");
        for (const Flow flow : {Flow::Vertical, Flow::Horizontal}) {
            Viewing viewing{.flow = flow};
            COMPARE_TEXT(faultOf(*sceneFor(snapshot, viewing)), "");
            for (const unsigned closedOneIn : {3U, 1000000U}) {
                viewing.folding = {};
                viewing.folding.setGathered(Aside::Shapes, closedOneIn == 3);
                for (size_t scope = 1; scope < viewing.scopes->size(); ++scope) {
                    if (random() % closedOneIn == 0)
                        viewing.folding.set(static_cast<ScopeId>(scope), GroupState::Closed);
                }
                const auto scene = sceneFor(snapshot, viewing, {.mayDraft = false});
                COMPARE_TEXT(faultOf(*scene), "");
                QVERIFY(std::ranges::all_of(scene->diagram.links,
                                            [](const Diagram::Link& link) { return link.from < link.to; }));
                QVERIFY(model != "tangle" || closedOneIn == 3 || (!scene->stubs.empty() && !scene->outlined.empty()));
            }
        }
    }

    void shapeArithmeticFoldsIntoItsReader()
    {
        const ModelSnapshot snapshot = snapshotOf(onnxModel(reshaping));
        const auto whole = opened(snapshot);
        COMPARE_TEXT(titlesOf(*whole), "x | Relu | Neg | Shape | Gather | Concat | Reshape | y");
        // The longer chain only computes a shape.
        QCOMPARE(whole->mainPath, std::vector<size_t>({0, 1, 2, 6, 7}));
        Viewing viewing{.level = Level::Nodes};
        sceneFor(snapshot, viewing);
        viewing.folding.setGathered(Aside::Shapes, true);
        const auto folded = sceneFor(snapshot, viewing);
        COMPARE_TEXT(titlesOf(*folded), "Shapes and constants | x | Relu | Neg | Reshape | y");
        COMPARE_TEXT(folded->diagram.cards[4].weights.at(0).label.toString(), "[batch, 2, 3]");
        QCOMPARE(folded->diagram.nodesOf(0).size(), 3U);
    }

    void coloursMeasureWhatTheySay()
    {
        const ModelSnapshot snapshot(openFile(sourcePath("resources/samples/sample.onnx")));
        // The stem has 8 filters of 3×3×3, and 8×8×8 outputs.
        for (const auto& [colouring, amount] : {std::pair(Colouring::Parameters, 216.0),
                                                {Colouring::MultiplyAdds, 27.0 * 512},
                                                {Colouring::ActivationBytes, 4.0 * 512}}) {
            const auto scene = opened(snapshot, {.colouring = colouring});
            const size_t stem = *scene->cardOf(findNode(snapshot.graph(), "stem"));
            QCOMPARE(scene->diagram.cards[stem].amount, amount);
            QVERIFY(scene->diagram.heatOf(stem) > 0 && scene->diagram.heatOf(stem) <= 1);
        }
    }

    void kindsAreToldApartWithAnyColourVision()
    {
        // Normal vision, then protanopia, deuteranopia and tritanopia after Machado, Oliveira and Fernandes (2009).
        for (const std::array<double, 9>& vision :
             {std::array<double, 9>{1, 0, 0, 0, 1, 0, 0, 0, 1},
              {0.152286, 1.052583, -0.204868, 0.114503, 0.786281, 0.099216, -0.003882, -0.048116, 1.051998},
              {0.367322, 0.860646, -0.227968, 0.280085, 0.672501, 0.047413, -0.011820, 0.042940, 0.968881},
              {1.255528, -0.076749, -0.178779, -0.078411, 0.930809, 0.147602, 0.004733, 0.691367, 0.303900}}) {
            for (int i = 0; i <= static_cast<int>(Category::Control); ++i) {
                for (int k = 0; k < i; ++k) {
                    const auto a = perceived(Theme::make(false).categoryColour(static_cast<Category>(i)), vision);
                    const auto b = perceived(Theme::make(false).categoryColour(static_cast<Category>(k)), vision);
                    QVERIFY(std::hypot(a[0] - b[0], a[1] - b[1], a[2] - b[2]) > 15);
                }
            }
        }
    }

    void aNeighbourhoodShowsWhereItsWiresGo()
    {
        const ModelSnapshot snapshot = snapshotOf(modelOf(residualNetwork(5, flat)));
        Viewing viewing{.centre = {findNode(snapshot.graph(), "n2b")}, .radius = 1};
        COMPARE_TEXT(titlesOf(*sceneFor(snapshot, viewing)), "from n1d | Tanh | Neg | Add | to n2d");
    }

    void paintingCostsWhatIsInSight()
    {
        const auto marksFor = [&](size_t blocks, bool whole) {
            const auto scene = opened(snapshotOf(modelOf(residualNetwork(blocks, flat))));
            const double zoom = whole ? 800 / scene->size.height() : 1;
            Tally tally;
            ScenePainter().paint(tally, *scene, Theme::make(false),
                                 {QPointF(0, whole ? 0 : 900), QSizeF(800, 800) / zoom}, zoom);
            return tally.marks;
        };
        QVERIFY(marksFor(2500, false) <= marksFor(10, false) + 10);
        QVERIFY(marksFor(2500, true) < 2 * 800);
    }

    void aFanOfWiresCostsWhatCanBeToldApart()
    {
        std::vector<Plan> plans;
        for (size_t i = 0; i < 20'000; ++i)
            plans.push_back({flat(i), "Neg", {"x"}});
        const auto scene = opened(snapshotOf(modelOf(plans)));
        Tally tally;
        ScenePainter().paint(tally, *scene, Theme::make(false),
                             {scene->frames[0].center() - QPointF(400, 50), QSizeF(800, 800)}, 1);
        QVERIFY2(tally.marks > 20 && tally.marks < 2000, std::to_string(tally.marks).c_str());
    }

    void resizingKeepsAPictureWholeOrElseItsMiddle()
    {
        GraphView view;
        view.resize(900, 700);
        view.setMinimapWanted(false);
        view.show();
        view.setScene(opened(snapshotOf(modelOf(tangle(20, 2)))), false);
        view.fitAll();
        view.resize(400, 300);
        const QRectF whole(view.toWidget({}), view.scene()->size * view.zoom());
        QVERIFY(QRectF(-1, -1, 402, 302).contains(whole));
        view.zoomBy(1 / view.zoom());
        const QPointF middle = view.toScene({200, 150});
        view.resize(800, 600);
        QCOMPARE_LE((view.toWidget(middle) - QPointF(400, 300)).manhattanLength(), 2.0);
    }

    void aPannedFrameEqualsAFreshOne()
    {
        GraphView view;
        view.resize(500, 400);
        view.setMinimapWanted(false);
        view.setScene(opened(snapshotOf(modelOf(tangle(120, 2)))), false);
        view.grab();
        for (const QPointF& step : {QPointF(0, 130), QPointF(37, 55), QPointF(-90, -3)}) {
            view.centreOn(view.toScene(QRectF(view.rect()).center()) + step);
            view.grab();
        }
        const QImage panned = view.grab().toImage();
        view.changeHighlights([](Highlights&) {});
        const QImage fresh = view.grab().toImage();
        int worst = 0;
        for (int y = 0; y < fresh.height(); ++y) {
            for (int x = 0; x < fresh.width(); ++x)
                worst = std::max(worst, std::abs(qGray(fresh.pixel(x, y)) - qGray(panned.pixel(x, y))));
        }
        // Clipping changes the smoothing of a curve by a shade or two; a missing mark differs by far more.
        QVERIFY2(worst < 24, std::to_string(worst).c_str());
    }

    void searchingByEachField()
    {
        const ModelSnapshot snapshot(openFile(sourcePath("resources/samples/sample.onnx")));
        COMPARE_TEXT(found(snapshot, "op:^maxpool$"), " pool");
        COMPARE_TEXT(found(snapshot, "name:^stem(_relu)?$"), " stem stem_relu");
        COMPARE_TEXT(found(snapshot, "order:NHWC shape:16x16"), " image");
        COMPARE_TEXT(found(snapshot, "conv 8,8,8"), " stem");
        COMPARE_TEXT(found(snapshot, "shape:6"), "");
        COMPARE_TEXT(found(snapshotOf(onnxModel(reshaping)), "type:int64"), " size n target");
        COMPARE_TEXT(found(snapshotOf(modelOf({{"w[0", "Neg", {"x"}}, {"v[1]", "Abs", {"w[0"}}})), "w[0"), " w[0");
        COMPARE_TEXT(found(snapshotOf(modelOf({{"w[0", "Neg", {"x"}}, {"v[1]", "Abs", {"w[0"}}})), "v[1]"), " v[1]");
    }

    void anExtractedPartComputesWhatItDidInTheWhole()
    {
        const ModelSnapshot snapshot = snapshotOf(onnxModel(reshaping), {{{"batch", 2}}, {}});
        const auto id = [&](const char* name) { return findVariable(snapshot.graph(), name); };
        const Graph part = extractBetween(snapshot, {id("a")}, {id("y")});
        const Path path = scratch_ / "part.onnx";
        targetForFile(toolbox().targets, path).write(part, path, {}, {});
        const Graph read = openFile(path)->canonical;
        QCOMPARE(read.body().inputs.size(), 1U);
        COMPARE_TEXT(
            differences(runGraph(read, {{"a", Tensor::of<float>({2, 6}, {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12})}}),
                        {Tensor::of<float>({2, 2, 3}, {-1, -2, -3, -4, -5, -6, -7, -8, -9, -10, -11, -12})}),
            "");
        VERIFY_CONTAINS(messageOf([&] { extractBetween(snapshot, {id("b")}, {id("a")}); }),
                        "\"b\" doesn't lead to \"a\"");
        VERIFY_CONTAINS(messageOf([&] { id("nothing"); }), "no variable named");

        // With an open extent, the shape still has to be measured on the model's own input.
        const ModelSnapshot open = snapshotOf(onnxModel(reshaping));
        QCOMPARE(extractBetween(open, {id("a")}, {id("y")}).body().inputs, VariableIds({id("a"), id("x")}));
    }

    void namesStayTextInAnSvg()
    {
        const std::string name = "</text><b a=\"&\">\xef\xbf\xbf";
        const ModelSnapshot snapshot = snapshotOf(modelOf({{name, "Neg", {"x"}}}));
        writePicture(snapshot, Theme::make(false), scratch_ / "graph.svg");
        QXmlStreamReader reader(QByteArray::fromStdString(InputFile(scratch_ / "graph.svg").readAll()));
        QStringList texts;
        while (!reader.atEnd()) {
            if (reader.readNext() == QXmlStreamReader::StartElement && reader.name() == u"text")
                texts << reader.readElementText();
        }
        QVERIFY2(!reader.hasError(), qPrintable(reader.errorString()));
        QVERIFY(texts.contains("Neg") && !texts.filter("</text><b a=\"&\">").isEmpty());
    }

    void aPictureTooLargeForAPngIsScaledWithANotice()
    {
        const auto notices =
            writePicture(snapshotOf(modelOf(residualNetwork(150, flat))), Theme::make(true), scratch_ / "graph.png");
        VERIFY_CONTAINS(notices.at(0).c_str(), "too large for a PNG");
        QCOMPARE(QImage(fromPath(scratch_ / "graph.png")).height(), 32'000);
    }
};

QTEST_MAIN(SceneTest)
#include "scene_test.moc"
