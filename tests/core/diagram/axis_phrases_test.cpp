#include "core/diagram/cards.h"
#include "core/support/text.h"
#include "core/workspace/workspace_model.h"
#include "tests/support/fixtures.h"

using namespace axiscope;
using namespace axiscope::testing;

namespace {

ModelSnapshot snapshotOf(const std::string& text)
{
    return ModelSnapshot(analyse(modelOfText("input x: f32[N=1, C=4, H=8, W=6] " + text), {}, toolbox().dialects));
}

Diagram::Card cardOfResult(const ModelSnapshot& snapshot)
{
    const Graph& graph = snapshot.graph();
    return cardOfNode(snapshot, *graph.producer(variableNamed(graph, "y").id),
                      [&](VariableId id) { return graph.constant(id) != nullptr; });
}

} // namespace

class AxisPhrasesTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void aCardNamesItsAxes_data()
    {
        QTest::addColumn<QString>("text");
        QTest::addColumn<QString>("lines");
        QTest::newRow("pad") << "const p: i64[8] = [0, 0, 0, 2, 0, 0, 1, 3] output y = pad(x, p)"
                             << "H (0, 1)  W (2, 3)";
        QTest::newRow("slice") << "const s: i64[2] = [0, 1] const e: i64[2] = [9223372036854775807, -1] "
                                  "const a: i64[2] = [2, -1] const t: i64[2] = [2, 1] output y = slice(x, s, e, a, t)"
                               << "H 0::2  W 1:-1";
        QTest::newRow("reversal") << "const s: i64[1] = [-1] const e: i64[1] = [-9223372036854775807] "
                                     "const a: i64[1] = [1] output y = slice(x, s, e, a, s)"
                                  << "C -1::-1";
        QTest::newRow("concat") << "output y = concat(x, x, axis=1)" << "along C";
        QTest::newRow("softmax") << "output y = softmax(x)" << "along W";
        QTest::newRow("transpose") << "output y = transpose(x, from=[0, 2, 3, 1])" << "NCHW → NHWC";
        QTest::newRow("reduce") << "const a: i64[2] = [2, 3] output y = reduce_mean(x, a)" << "over H, W";
        QTest::newRow("gather") << "const i: i64[] = [3] output y = gather(x, i, axis=2)" << "H at 3";
        QTest::newRow("no name") << "input u: f32[2, 3] output y = concat(u, u, axis=1)" << "axis 1";
    }

    void aCardNamesItsAxes()
    {
        QFETCH(QString, text);
        QFETCH(QString, lines);
        const Diagram::Card card = cardOfResult(snapshotOf(text.toStdString()));
        COMPARE_TEXT(join(card.lines, "\n"), lines.toStdString());
        QVERIFY(card.weights.empty());
    }

    void aShapeErrorNamesItsAxes_data()
    {
        QTest::addColumn<QString>("text");
        QTest::addColumn<QString>("cause");
        QTest::newRow("concat") << "input u: f32[1, 4, 9, 6] output y = concat(x, u, axis=1)"
                                << "can't be joined along C, because H differs: 8 and 9.";
        QTest::newRow("broadcast") << "input u: f32[9, 6] output y = add(u, x)" << "because H differs: 9 and 8.";
        QTest::newRow("two orders") << "t = transpose(x, from=[0, 1, 3, 2]) output y = add(x, t)"
                                    << "because axis -1 (W against H) differs: 6 and 8.";
        QTest::newRow("squeeze") << "const a: i64[1] = [1] output y = squeeze(x, a)" << "Axis C of 1×4×8×6 can't";
        QTest::newRow("no such axis") << "output y = softmax(x, axis=4)" << "There is no axis 4";
    }

    void aShapeErrorNamesItsAxes()
    {
        QFETCH(QString, text);
        QFETCH(QString, cause);
        const ModelSnapshot snapshot = snapshotOf(text.toStdString());
        VERIFY_CONTAINS(snapshot.analysis().findings.at(0).message, cause.toStdString());
        VERIFY_CONTAINS(cardOfResult(snapshot).problem->cause, cause.toStdString());
    }
};

QTEST_GUILESS_MAIN(AxisPhrasesTest)
#include "axis_phrases_test.moc"
