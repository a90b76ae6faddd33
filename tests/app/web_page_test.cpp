// The page of a model and the report of a comparison, as the program writes them and Chromium shows them.

#include "tests/support/on_page.h"
#include "tests/support/onnx_fixtures.h"
#include "tests/support/window_driver.h"
#include "views/canvas/web_page.h"

#include <QJsonObject>

using namespace axiscope;
using namespace axiscope::testing;

namespace {

QRectF rectOf(const QJsonValue& box)
{
    return {box["x"].toDouble(), box["y"].toDouble(), box["width"].toDouble(), box["height"].toDouble()};
}

QJsonValue paneOf(const QJsonValue& look, int index = 0)
{
    return look["panes"][index];
}

std::string textOf(const QJsonValue& value)
{
    return value.toString().toStdString();
}

bool showsSelection(const QJsonValue& pane)
{
    return rectOf(pane["selection"]).height() > 10 && rectOf(pane["view"]).contains(rectOf(pane["selection"]));
}

/// Convolutions named conv0, conv1, ..., each with a ReLU. The one at `shifted` is padded on the other side.
onnx::ModelProto chainOf(size_t layers, size_t shifted = SIZE_MAX)
{
    std::string nodes;
    for (size_t i = 0; i < layers; ++i)
        nodes += fmt::format("conv{0} = Conv <pads = [{2}]> (relu{0}, w)  relu{1} = Relu (conv{0})\n", i, i + 1,
                             i == shifted ? "1, 1, 0, 0" : "0, 0, 1, 1");
    onnx::ModelProto model = onnxModel(fmt::format("g (float[1, 1, 8, 8] relu0) => (float[1, 1, 8, 8] relu{}) "
                                                   "<float[1, 1, 2, 2] w = {{0.4, 0.3, 0.1, 0.2}}> {{ {} }}",
                                                   layers, nodes));
    for (onnx::NodeProto& node : *model.mutable_graph()->mutable_node())
        node.set_name(node.output(0));
    return model;
}

} // namespace

class WebPageTest : public QObject, WindowDriver {
    Q_OBJECT

    QString saved(const std::string& name, const onnx::ModelProto& model)
    {
        return fromPath(scratch_.write(name, model.SerializeAsString()));
    }
    Path page() const { return scratch_ / "page.html"; }
    int render(const onnx::ModelProto& model, const QStringList& options = {})
    {
        return QProcess::execute(PROGRAM,
                                 QStringList{"render", saved("a.onnx", model), "-o", fromPath(page())} + options);
    }

private Q_SLOTS:
    void pansZoomsAndDescribes()
    {
        QCOMPARE(render(chainOf(1), {"--theme", "dark"}), 0);
        const QJsonArray looks = onPage(page(), {"look", "drag 40", "look", "wheel -120", "look", "click Fit",
                                                 "click Every node", "click Conv", "look"});
        QCOMPARE(looks.at(0)["level"], "Layers");
        VERIFY_CONTAINS(textOf(paneOf(looks.at(0))["styles"]), Theme::make(true).canvas.name().toStdString());
        const auto pictureAt = [&](int look) { return rectOf(paneOf(looks.at(look))["picture"]); };
        QVERIFY(rectOf(paneOf(looks.at(0))["view"]).contains(pictureAt(0)));
        QVERIFY((pictureAt(1).topLeft() - pictureAt(0).topLeft() - QPointF(40, 40)).manhattanLength() < 0.1);
        QVERIFY(pictureAt(2).width() > 1.1 * pictureAt(1).width());
        // What is under the pointer stays there.
        const auto pointedAt = [&](int look) { return (300 - pictureAt(look).top()) / pictureAt(look).height(); };
        QVERIFY(std::abs(pointedAt(2) - pointedAt(1)) < 0.01);
        // 8 × 8 results of 2 × 2 products each.
        for (const char* detail : {"Conv", "conv0", "H (0, 1)", "Parameters\n4", "Multiply-adds\n256"})
            VERIFY_CONTAINS(textOf(paneOf(looks.at(3))["details"]), detail);
        QCOMPARE(looks.at(3)["requests"], 0);
    }

    void findsWhatTheLevelHides()
    {
        QCOMPARE(render(chainOf(40), {"--level", "blocks"}), 0);
        const QJsonArray looks = onPage(page(), {"find CONV", "look", "find relu relu4", "enter", "enter", "look",
                                                 "enter", "look", "click ↑", "look", "find absent", "enter", "look"});
        QCOMPARE(looks.at(0)["level"], "Blocks");
        QVERIFY(looks.at(0)["count"].toString().section(' ', 0, 0).toInt() >= 40);
        // The nodes relu4 and relu40, and the output relu40.
        QCOMPARE(looks.at(1)["count"], "2 of 3");
        QCOMPARE(looks.at(1)["level"], "Every node");
        QVERIFY(paneOf(looks.at(1))["details"].toString().simplified().startsWith("Relu relu40"));
        QVERIFY(showsSelection(paneOf(looks.at(1))));
        QVERIFY(paneOf(looks.at(2))["details"].toString().startsWith("Output"));
        QCOMPARE(looks.at(3)["count"], "2 of 3");
        QCOMPARE(looks.at(4)["count"], "0 matches");
    }

    void leavesOutALevelThatIsTooLarge()
    {
        const size_t layers = mostCardsOnWebPage / 2 + 1;
        QCOMPARE(render(chainOf(layers), {"--level", "nodes"}), 0);
        const QJsonValue look = onPage(page(), {"find relu2400", "enter", "look"}).at(0);
        QCOMPARE(look["missingLevels"], QJsonArray{"Every node"});
        VERIFY_CONTAINS(textOf(look["notice"]), "Every node of a.onnx is left out");
        QCOMPARE(look["level"], "Layers");
        VERIFY_CONTAINS(textOf(paneOf(look)["details"]), "relu2400");
        QVERIFY(showsSelection(paneOf(look)));
    }

    void theReportRevealsAFault()
    {
        QCOMPARE(QProcess::execute(PROGRAM, {"diff", saved("a.onnx", chainOf(40)), saved("b.onnx", chainOf(40, 25)),
                                             "--report", fromPath(page())}),
                 1);
        const QJsonArray looks =
            onPage(page(), {"look", "click Every node", "find conv39", "enter", "look", "find conv0", "enter", "look",
                            "click Show fault 1 in the graphs", "prefer dark", "look"});
        VERIFY_CONTAINS(textOf(paneOf(looks.at(0), 1)["labels"]), "fault 1");
        const auto expected = std::to_array({std::pair("conv25", "Padding on the wrong side"),
                                             {"conv39", "Echoes an earlier fault"},
                                             {"conv0", "Agrees"},
                                             {"conv25", "Padding on the wrong side"}});
        for (int i = 0; const auto& [node, agreement] : expected) {
            for (const int side : {0, 1}) {
                VERIFY_CONTAINS(textOf(paneOf(looks.at(i), side)["details"]), node);
                VERIFY_CONTAINS(textOf(paneOf(looks.at(i), side)["details"]), agreement);
                QVERIFY(showsSelection(paneOf(looks.at(i), side)));
            }
            ++i;
        }
        for (const auto& [look, theme] : {std::pair(1, Theme::make(false)), {3, Theme::make(true)}}) {
            for (const QColor& colour : {theme.success, theme.warning, theme.error})
                VERIFY_CONTAINS(textOf(paneOf(looks.at(look), 1)["styles"]),
                                theme.tint(colour, 0.2).name().toStdString());
        }
    }

    void theWindowExportsAtItsLevel()
    {
        openWindow();
        window_->open(toPath(saved("a.onnx", chainOf(2))));
        settle();
        window_->tab().canvas().setLevel(Level::Nodes);
        settle();
        command("export-page")->trigger();
        settle();
        answerFileDialog(scratch_ / "window.html");
        QTRY_VERIFY2(std::filesystem::exists(scratch_ / "window.html"), banner().c_str());
        closeWindow();
        QCOMPARE(onPage(scratch_ / "window.html", {"look"}).at(0)["level"], "Every node");
    }
};

QTEST_MAIN(WebPageTest)
#include "web_page_test.moc"
