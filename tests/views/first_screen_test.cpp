#include "tests/support/fixtures.h"
#include "views/canvas/canvas.h"
#include "views/qt_text.h"

#include <QJsonDocument>
#include <QJsonObject>

using namespace axiscope;
using namespace axiscope::testing;

namespace {

/// Notes the smallest text, and how far the marks reach.
class Gauge : public Surface {
public:
    void box(const QRectF& rect, double /*radius*/, const QColor& /*fill*/, const Stroke& /*stroke*/) override
    {
        bounds |= rect;
    }
    void path(const QPainterPath& path, const QColor& /*fill*/, const Stroke& /*stroke*/) override
    {
        bounds |= path.boundingRect();
    }
    void text(const QPointF& baseline, const QFont& font, const QColor& /*colour*/, const std::string& text) override
    {
        bounds |= QFontMetricsF(font).boundingRect(qt(text)).translated(baseline);
        smallestText = std::min(smallestText, font.pixelSize());
    }

    QRectF bounds;
    int smallestText = INT_MAX;
};

/// A model's file, or a folder with a `case.json` that names one.
void addModel(const Path& path)
{
    const auto named = [](const Path& folder) {
        const QByteArray text = QByteArray::fromStdString(InputFile(folder / "case.json").readAll());
        return folder / toPath(QJsonDocument::fromJson(text).object()["model"].toString());
    };
    const Path file = std::filesystem::exists(path / "case.json") ? named(path) : path;
    QTest::newRow((utf8(path.parent_path().filename()) + "-" + utf8(path.filename())).c_str()) << fromPath(file);
}

} // namespace

class FirstScreenTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void initTestCase() { Theme::make(qEnvironmentVariableIsSet("AXISCOPE_TEST_DARK")).apply(); }

    void theWholeModelIsLegible_data()
    {
        QTest::addColumn<QString>("model");
        // Set this to models or folders of cases, with white space between them, to try those instead.
        const QStringList others =
            qEnvironmentVariable("AXISCOPE_TEST_MODELS").simplified().split(' ', Qt::SkipEmptyParts);
        for (const QString& other : others)
            addModel(toPath(other));
        if (!others.isEmpty())
            return;
        addModel(sourcePath("resources/samples/sample.onnx"));
        // Some of these files are damaged on purpose.
        for (const char* folder : {"pairs", "attention", "quantized", "tflite", "torch"}) {
            for (const auto& entry : std::filesystem::recursive_directory_iterator(sourcePath("tests/data") / folder)) {
                if (std::set<Path>{".onnx", ".h5", ".keras", ".tflite", ".pt2"}.contains(entry.path().extension()) &&
                    messageOf([&] { openFile(entry.path()); }) == "no diagnostic")
                    addModel(entry.path());
            }
        }
    }

    void theWholeModelIsLegible()
    {
        QFETCH(QString, model);
        Canvas canvas;
        // As in a window of 1366 × 768.
        canvas.resize(922, 698);
        canvas.show();
        canvas.view()->setFocus();
        canvas.showSnapshot(ModelSnapshot(openFile(toPath(model))), {}, false);
        QVERIFY(QTest::qWaitFor([&] { return !canvas.isLayingOut(); }, 120'000));
        // Set this to a folder to look at the screens.
        if (const QString folder = qEnvironmentVariable("AXISCOPE_TEST_PICTURES"); !folder.isEmpty())
            canvas.grab().save(folder + "/" + QTest::currentDataTag() + ".png");
        const GraphView& view = *canvas.view();
        const Scene& scene = *view.scene();
        Gauge gauge;
        ScenePainter().paint(gauge, scene, Theme::of(&view), {{}, scene.size}, view.zoom());
        QCOMPARE_LE(scene.frames.size() + scene.outlined.size() + scene.stubs.size(), 40U);
        QVERIFY(QRectF(view.rect())
                    .contains(QRectF(view.toWidget(gauge.bounds.topLeft()), gauge.bounds.size() * view.zoom())));
        QCOMPARE_GE(gauge.smallestText * view.zoom(), 9.0);
        // No node is left out.
        QVERIFY(std::ranges::all_of(scene.diagram.cardAt, [](const auto& card) { return card.has_value(); }));
    }
};

QTEST_MAIN(FirstScreenTest)
#include "first_screen_test.moc"
