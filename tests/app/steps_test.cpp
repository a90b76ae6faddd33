#include "core/ops/unary.h"
#include "tests/support/onnx_fixtures.h"
#include "tests/support/window_driver.h"
#include "views/convert/steps_model.h"

#include <QAbstractItemModelTester>
#include <QMimeData>
#include <QPlainTextEdit>
#include <QTimer>
#include <QTreeView>

using namespace axiscope;
using namespace axiscope::testing;

namespace {

Pass wrongPass()
{
    const auto rule = [](const Graph& graph, const Node& node) -> Proposal {
        if (node.op.name() != "relu")
            return {};
        Patch patch(graph, node, "It is wrong on purpose.");
        patch.replace(node.output(), patch.add(ops::Unary{ops::Unary::Function::Abs}, node.inputs));
        return patch;
    };
    return {"wrong", "Wrong", "Takes a ReLU for a magnitude.", rule};
}

} // namespace

class StepsTest : public QObject, WindowDriver {
    Q_OBJECT

    Document& document() const { return window_->tab().document(); }
    QTreeView* tree() const { return find<QTreeView>("steps"); }
    QModelIndex row(const QString& title, const QModelIndex& parent = {}) const
    {
        for (int i = 0; i < tree()->model()->rowCount(parent); ++i) {
            if (const QModelIndex index = tree()->model()->index(i, 0, parent); index.data().toString() == title)
                return index;
        }
        fail("The list has no row {}.", title.toStdString());
    }
    std::string listed() const
    {
        QStringList titles;
        for (QModelIndex index = tree()->model()->index(0, 0); index.isValid(); index = tree()->indexBelow(index))
            titles << index.data().toString();
        return titles.join(", ").toStdString();
    }
    void scrollTo(const QModelIndex& index) const
    {
        tree()->expand(index.parent());
        settle();
        tree()->scrollTo(index);
    }
    void choose(const QModelIndex& index) const
    {
        scrollTo(index);
        click(tree()->viewport(), tree()->visualRect(index).center());
    }
    void clickDot(const QModelIndex& index) const
    {
        scrollTo(index);
        const QRect frame = tree()->visualRect(index);
        click(tree()->viewport(), {frame.left() + 12, frame.center().y()});
    }
    std::string markOf(const QModelIndex& index) const
    {
        return index.siblingAtColumn(StepsModel::CheckColumn).data().toString().toStdString();
    }
    size_t finalNodes() const { return document().history()->result().nodeCount(); }
    std::string advice() const { return visibleTextIn(*find<QWidget>("advice")).toStdString(); }
    void convert() const
    {
        panels().setMode(WorkMode::Convert);
        settle();
    }
    void convertSample() const
    {
        openSample();
        convert();
    }
    void open(const std::string& text) const
    {
        openByKeys(scratch_.write("model.axir", "axir 1\n" + text));
        convert();
    }
    void playToAStop() const
    {
        partOf<QTimer>(*window_, "playTimer")->setInterval(1);
        press("play");
        QVERIFY(QTest::qWaitFor([&] { return !command("play")->isChecked(); }, 60'000));
        settle();
    }

private Q_SLOTS:
    void init()
    {
        passes_ = "default";
        openWindow();
    }
    void cleanup() { closeWindow(); }

    void idlePassesAreHiddenUnlessTheUserChangedThem()
    {
        open("input x: f32[2] i = identity(x) output y = relu(i)");
        COMPARE_TEXT(listed(), "Source: Textual IR, Remove identities");
        clickDot(row("Remove identities"));
        click(find<QPushButton>("idlePasses"));
        VERIFY_CONTAINS(listed(), "Merge padding");
        clickDot(row("Move to channels-last"));
        choose(row("Source: Textual IR"));
        click(find<QPushButton>("idlePasses"));
        COMPARE_TEXT(listed(), "Source: Textual IR, Remove identities, Move to channels-last");
    }

    void loweringIsOneStepUntilItIsOpened()
    {
        convertSample();
        const size_t lowered = document().history()->loweredAt();
        std::vector<size_t> positions;
        for (const char* move : {"step", "step", "back", "back"}) {
            press(move);
            positions.push_back(document().cursor().position);
        }
        QCOMPARE(positions, (std::vector<size_t>{lowered, lowered + 1, lowered, 0}));
        tree()->expand(row("Lower to canonical"));
        press("step");
        press("step");
        QCOMPARE(document().cursor().position, 2U);
        VERIFY_CONTAINS(labelText("reason"), "SAME_UPPER is (0, 1) on H");
    }

    void steppingLeavesInspectWhichThenLeadsBack()
    {
        openSample();
        for (const char* move : {"step", "toResult", "play"}) {
            press(move);
            QCOMPARE(panels().mode(), WorkMode::Convert);
            panels().setMode(WorkMode::Inspect);
            VERIFY_CONTAINS(labelText("stepNotice"), "This is not the source");
            click(find<QPushButton>("backToSource"));
            QVERIFY(document().cursor() == Cursor() && panels().mode() == WorkMode::Inspect);
            QVERIFY(!inTab<QLabel>("stepNotice")->isVisible());
        }
        panels().setMode(WorkMode::Learn);
        press("step");
        QCOMPARE(panels().mode(), WorkMode::Learn);
    }

    void aPassIsSwitchedOffAndAnotherOn()
    {
        convertSample();
        const QAbstractItemModelTester tester(tree()->model());
        COMPARE_TEXT(markOf(row("Fold batch normalization")), "✓");
        COMPARE_TEXT(markOf(row("Lower to canonical")) + markOf(row("Merge padding")), "");
        clickDot(row("Fold batch normalization"));
        QCOMPARE(finalNodes(), 14U);
        click(find<QPushButton>("idlePasses"));
        clickDot(row("Move to channels-last"));
        key(Qt::Key_F8, Qt::ControlModifier);
        COMPARE_TEXT(edgeBelow("stem"), "N 1, H 8, W 8, C 8");
        command("restorePasses")->trigger();
        settle();
        QCOMPARE(finalNodes(), 11U);
    }

    void aRewriteIsSkippedAndRestored()
    {
        convertSample();
        choose(row("stem + stem_norm", row("Fold batch normalization")));
        key(Qt::Key_K, Qt::ControlModifier);
        QCOMPARE(finalNodes(), 12U);
        COMPARE_TEXT(card("stem_norm").title, "batch_norm");

        // The choice outlasts an edit, which runs every pass again.
        document().edit({findNode(document().analysis().source, "stem"), "padding", "same-lower"});
        settle();
        QCOMPARE(finalNodes(), 12U);
        clickDot(row("stem + stem_norm", row("Fold batch normalization")));
        QCOMPARE(finalNodes(), 11U);
        choose(row("dropout", row("Remove identities")));
        click(find<QPushButton>("skip"));
        QCOMPARE(finalNodes(), 12U);
    }

    void passesAreReordered()
    {
        open("input x: f32[2] a = neg(x) i = identity(a) output y = neg(i)");
        QCOMPARE(finalNodes(), 0U);
        const std::unique_ptr<QMimeData> dragged(tree()->model()->mimeData({row("Remove identities")}));
        QVERIFY(!tree()->model()->canDropMimeData(dragged.get(), Qt::MoveAction, 1, 0, {}));
        tree()->model()->dropMimeData(dragged.get(), Qt::MoveAction, row("Simplify arithmetic").row() + 1, 0, {});
        settle();
        QCOMPARE(finalNodes(), 2U);
        choose(row("Remove identities"));
        key(Qt::Key_Up, Qt::ControlModifier | Qt::ShiftModifier);
        QCOMPARE(finalNodes(), 0U);
        QCOMPARE(tree()->currentIndex().siblingAtColumn(0), row("Remove identities"));
    }

    void oneRuleIsAppliedAtTheSelectedNode()
    {
        convertSample();
        select("block_a");
        click(find<QPushButton>("apply-fold-batch-norm"));
        VERIFY_CONTAINS(labelText("totals"), "16 nodes");
        VERIFY_CONTAINS(labelText("verdict"), "✓ Largest difference");
        QCOMPARE(tree()->currentIndex().siblingAtColumn(0),
                 row("block_a + block_a_norm", row("Once: Fold batch normalization")));
        COMPARE_TEXT(card("stem_norm").title, "batch_norm");
    }

    void aNearMissIsExplainedAtBothNodes()
    {
        open("input x: f32[1, 1, 4, 4] const p: i64[8] = [0, 0, 1, 1, 0, 0, 0, 0] a = pad(x, p) @ border "
             "output y = max_pool(a, size=[2, 2]) @ pool");
        for (const char* node : {"border", "pool"}) {
            select(node);
            VERIFY_CONTAINS(advice(), "Merge padding doesn't fire\nThe input can be negative");
        }
    }

    void aStepIsShownBeforeAndAfter()
    {
        convertSample();
        choose(row("stem + stem_norm", row("Fold batch normalization")));
        VERIFY_CONTAINS(labelText("reason"), "applied to its weights and bias");
        const auto titles = [&](const char* side) {
            std::string text;
            for (const Diagram::Card& shown : find<GraphView>(side)->scene()->diagram.cards)
                text += shown.isEnd() ? "" : shown.title + " ";
            return text;
        };
        COMPARE_TEXT(titles("before") + "| " + titles("after"), "conv batch_norm | conv ");
        QCOMPARE(find<GraphView>("before")->marks().size(), 2U);
        key(Qt::Key_B, Qt::ControlModifier);
        VERIFY_CONTAINS(labelText("reason"), "applied to its weights and bias");
        const QString text = find<QPlainTextEdit>("textDiff")->toPlainText();
        VERIFY_CONTAINS(text.toStdString(), "- stem_norm: f32[N=1, C=8, H=8, W=8] = batch_norm(");
        VERIFY_CONTAINS(text.toStdString(), "+ stem_norm: f32[N=1, C=8, H=8, W=8] = conv(to_nchw, \"stem.weights'\"");
    }

    void everyPlaceOfTheHistoryCanBeShown()
    {
        openByKeys(writeModel(scratch_, onnxModel(R"(g (bool c, float[2] x) => (float[2] y) {
            k = Constant <value = float {1.0}> () n = Neg (k) u = Abs (x) i = Identity (x) m = Mul (i, n)
            y = If (c) <then_branch = t () => (float[2] a) { b = Identity (m) a = Neg (b) },
                        else_branch = e () => (float[2] a) { a = Abs (m) }> })")));
        convert();
        for (int panel = 0; panel < 2; ++panel) {
            key(Qt::Key_B, Qt::ControlModifier);
            for (const char* move : {"step", "finishPass"}) {
                key(Qt::Key_F7, Qt::ControlModifier);
                tree()->expand(row("Lower to canonical"));
                while (command(move)->isEnabled())
                    press(move);
                QCOMPARE(document().cursor().position, document().history()->steps().size());
            }
        }
        COMPARE_TEXT(banner(), "");
    }

    void thePlayRunsToTheEnd()
    {
        convertSample();
        playToAStop();
        VERIFY_CONTAINS(labelText("totals"), "11 nodes");
        COMPARE_TEXT(banner(), "");
    }

    void aWrongStepIsMarkedAndStopsThePlay()
    {
        std::vector<Pass> passes = toolbox().passes;
        passes.insert(passes.begin() + 2, wrongPass());
        window_ = std::make_unique<MainWindow>(toolbox(), passes, false);
        window_->resize(1366, 768);
        window_->show();
        convertSample();
        playToAStop();
        COMPARE_TEXT(labelText("reason"), "It is wrong on purpose.");
        QCOMPARE(tree()->currentIndex().row(), 0);
        VERIFY_CONTAINS(labelText("verdict"), "✗ Results change");
        COMPARE_TEXT(markOf(tree()->currentIndex()) + markOf(row("Wrong")), "✗✗");
        VERIFY_CONTAINS(banner(), "The play stopped");
    }

    void aStepThatCannotBeCheckedHasNoTick()
    {
        open("input x: f32[2] u = onnx::Wobble/1(x) i = identity(u) output y = relu(i)");
        key(Qt::Key_F8);
        VERIFY_CONTAINS(labelText("verdict"), "Not checked: Axiscope doesn't know the operator Wobble");
        COMPARE_TEXT(markOf(tree()->currentIndex()) + markOf(row("Remove identities")), "??");
    }

    void theGraphAtAStepIsExported()
    {
        convertSample();
        const auto exported = [&](const char* target) {
            exportTo(target, scratch_ / target);
            settle();
            return openFile(scratch_ / target);
        };
        tree()->expand(row("Lower to canonical"));
        key(Qt::Key_F8);
        VERIFY_CONTAINS(textOf(exported("axir")->source), "to_nchw = transpose(");
        VERIFY_CONTAINS(textOf(exported("axir")->source), "onnx::Conv");
        choose(row("stem + stem_norm", row("Fold batch normalization")));
        const auto model = exported("onnx");
        QCOMPARE(model->source.nodeCount(), 13U);
        COMPARE_TEXT(differences(runGraph(model->canonical), runGraph(document().analysis().canonical)), "");
    }
};

QTEST_MAIN(StepsTest)
#include "steps_test.moc"
