#include "app/comparison/comparison_document.h"
#include "app/comparison/comparison_tab.h"
#include "tests/support/onnx_fixtures.h"
#include "tests/support/window_driver.h"
#include "views/canvas/minimap.h"
#include "views/panels/outline_panel.h"

#include <QAbstractButton>
#include <QClipboard>
#include <QListWidget>
#include <QMenu>
#include <QMessageBox>
#include <QMimeData>
#include <QSpinBox>
#include <QToolButton>

using namespace axiscope;
using namespace axiscope::testing;

class NavigationTest : public QObject, WindowDriver {
    Q_OBJECT

    /// Residual blocks "/layers.N/", each of which also reads one mask.
    Path writeDecoder(size_t blocks, const std::string& name = "decoder.onnx") const
    {
        std::string text = "g (float[2, 4] x0) => (float[2, 4] y) { mask = Sign (x0)";
        for (size_t i = 0; i < blocks; ++i)
            text += fmt::format(
                " a{0} = Tanh (x{0}) b{0} = Mul (a{0}, mask) c{0} = Relu (b{0}) x{1} = Add (c{0}, x{0})", i, i + 1);
        onnx::ModelProto model = onnxModel(text + fmt::format(" y = Exp (x{}) }}", blocks));
        for (int i = 1; i + 1 < model.graph().node_size(); ++i) {
            onnx::NodeProto& node = *model.mutable_graph()->mutable_node(i);
            node.set_name(fmt::format("/layers.{}/{}", (i - 1) / 4, node.op_type()));
        }
        writeFile(scratch_ / name, model.SerializeAsString());
        return scratch_ / name;
    }
    /// At the level that the canvas chooses.
    void openAsAUser(const Path& path)
    {
        closeWindow();
        level_.reset();
        openWindow();
        level_ = Level::Nodes;
        openByKeys(path);
    }
    std::string selectedName() const
    {
        const Diagram::Card& selected = scene().diagram.cards.at(view()->selected().value_or(SIZE_MAX));
        return selected.name.empty() ? selected.title : selected.name;
    }
    QPoint placeOfSelected() const { return view()->toWidget(scene().frames[*view()->selected()].center()).toPoint(); }
    void trigger(const char* name) const
    {
        QVERIFY(command(name)->isEnabled());
        command(name)->trigger();
        settle();
    }
    void look(const QString& query) const
    {
        key(Qt::Key_F, Qt::ControlModifier);
        type(window_->focusWidget(), query);
        settle();
        view()->setFocus();
    }
    QStringList crumbs() const
    {
        QStringList texts;
        for (const QToolButton* button : partsOf<QToolButton>(*find<QWidget>("trail"))) {
            if (!button->isHidden())
                texts << button->text();
        }
        return texts;
    }

    std::string causesInNewComparison() const
    {
        const auto* tab = qobject_cast<ComparisonTab*>(&window_->front());
        if (tab == nullptr || !tab->document().hasVerdict())
            return "no comparison";
        return join(tab->document().comparison()->differences, " ",
                    [](const compare::Difference& difference) { return std::string(nameOf(difference.cause)); });
    }

private Q_SLOTS:
    void init() { openWindow(); }
    void cleanup() { closeWindow(); }

    void aLargeModelOpensOnItsBlocksAndIsWalkedByKeys()
    {
        openAsAUser(writeDecoder(60));
        QVERIFY(command("blocksInGraph")->isChecked() && scene().outlined.at(0).isOnce);
        QVERIFY(inTab<Minimap>()->isHidden());
        key(Qt::Key_E, Qt::ControlModifier | Qt::ShiftModifier);
        QCOMPARE(scene().diagram.cards.size(), 5U);
        select("mask");
        view()->setFocus();
        key(Qt::Key_Down);
        COMPARE_TEXT(selectedName(), "layers.0 … 59");
        VERIFY_CONTAINS(inspectorRow("Repeats")->text(1).toStdString(), "60 blocks");
        key(Qt::Key_Return);
        COMPARE_TEXT(selectedName(), "/layers.0/Tanh");
        click(view(), view()->toWidget(scene().outlined.at(0).caption.center()).toPoint());
        view()->setFocus();
        key(Qt::Key_Down);
        COMPARE_TEXT(selectedName(), "layers.1");
        key(Qt::Key_Return);
        COMPARE_TEXT(selectedName(), "/layers.1/Tanh");
        VERIFY_CONTAINS(crumbs().back().toStdString(), "layers.1");
        showPanel("outline");
        QCOMPARE(find<OutlinePanel>()->currentItem()->text(0), "Tanh  layers.1");
        key(Qt::Key_C, Qt::ControlModifier);
        QCOMPARE(QApplication::clipboard()->text(), "Tanh  /layers.1/Tanh\n→ 2, 4");
        key(Qt::Key_Backspace);
        COMPARE_TEXT(selectedName(), "layers.1");
        key(Qt::Key_6, Qt::ControlModifier);
        QCOMPARE(scene().diagram.cards.size(), 184U);
        key(Qt::Key_E, Qt::ControlModifier);
        QCOMPARE(scene().diagram.cards.size(), 244U);
        click(view(), view()->toWidget(scene().outlined.at(2).caption.center()).toPoint());
        QCOMPARE(scene().diagram.cards.size(), 241U);
        key(Qt::Key_E, Qt::ControlModifier | Qt::ShiftModifier);
        QCOMPARE(scene().diagram.cards.size(), 5U);
    }

    void searchOpensGroupsAndTheWayBackIsRemembered()
    {
        openAsAUser(writeDecoder(60));
        look("op:mul layers\\.4[12]/");
        COMPARE_TEXT(selectedName(), "/layers.41/Mul");
        COMPARE_TEXT(labelText("searchCount"), "1 of 2");
        QCOMPARE(view()->highlights().matches.size(), 2U);
        QVERIFY(view()->highlights().producers.contains(cardNamed("mask")) &&
                view()->highlights().producers.size() == 2);
        const QPoint place = placeOfSelected();
        key(Qt::Key_F3);
        COMPARE_TEXT(selectedName(), "/layers.42/Mul");
        key(Qt::Key_Left, Qt::AltModifier);
        COMPARE_TEXT(selectedName(), "/layers.41/Mul");
        QCOMPARE(placeOfSelected(), place);

        const auto branch = std::ranges::find_if(scene().strands, [&](const layout::Strand& strand) {
            return strand.lane != 0 && strand.to == view()->selected();
        });
        const QPointF start(branch->points[0].x, branch->points[0].y);
        click(view(), view()->toWidget((start + QPointF(branch->points[1].x, branch->points[1].y)) / 2).toPoint());
        COMPARE_TEXT(selectedName(), "mask");
        QVERIFY(view()->rect().contains(placeOfSelected()));
        key(Qt::Key_Left, Qt::AltModifier);
        key(Qt::Key_Left, Qt::AltModifier);
        QVERIFY(scene().outlined.at(0).isOnce);
        key(Qt::Key_Right, Qt::AltModifier);
        COMPARE_TEXT(selectedName(), "/layers.41/Mul");
    }

    void theOutlineTheMenuAndTheMinimapLeadAbout()
    {
        openAsAUser(writeDecoder(60));
        showPanel("outline");
        auto* outline = find<OutlinePanel>();
        outline->topLevelItem(1)->setExpanded(true);
        click(outline->viewport(), outline->visualItemRect(outline->topLevelItem(1)->child(7)).center());
        COMPARE_TEXT(selectedName(), "layers.7");
        key(Qt::Key_J, Qt::ControlModifier);
        find<QMenu>("graphMenu")->actions().at(1)->menu()->actions().at(0)->trigger();
        find<QMenu>("graphMenu")->close();
        COMPARE_TEXT(selectedName(), "layers.8");
        auto* minimap = find<Minimap>();
        click(minimap, {minimap->width() / 2, minimap->height() - 6});
        QVERIFY(view()->rect().contains(placeOfCard("y")));
    }

    void aNeighbourhoodIsShownAndWidened()
    {
        // The search field must stay in reach on a small screen.
        openAsAUser(writeDecoder(60));
        window_->resize(1200, 700);
        look("/layers.30/Relu");
        key(Qt::Key_N, Qt::ControlModifier);
        const auto nodes = [&] {
            return std::ranges::count(scene().diagram.cards, Diagram::Card::Kind::Node, &Diagram::Card::kind);
        };
        QCOMPARE(nodes(), 7);
        type(find<QSpinBox>("radius"), "1");
        QCOMPARE(nodes(), 3);
        view()->setFocus();
        key(Qt::Key_Backspace);
        QVERIFY(scene().diagram.cards.size() > 60 && selectedName() == "/layers.30/Relu");
    }

    void aStepKeepsTheGroupsAndTheFocus()
    {
        openAsAUser(writeDecoder(60));
        press("convert");
        look("/layers.30/Relu");
        const QPoint place = placeOfSelected();
        const size_t cards = scene().diagram.cards.size();
        window_->document().edit({findNode(window_->document().analysis().source, "/layers.2/Tanh"), "_note", "1"});
        settle();
        QVERIFY(placeOfSelected() == place && scene().freshSegments == 0);
        press("finishPass");
        QCOMPARE(scene().diagram.cards.size(), cards);
        COMPARE_TEXT(card("/layers.30/Relu").title, "relu");
        QCOMPARE(placeOfSelected(), place);
    }

    void aSmallModelOpensOnItsLayersWhichShowEdits()
    {
        openAsAUser(sourcePath("resources/samples/sample.onnx"));
        QVERIFY(command("layersInGraph")->isChecked());
        select("stem");
        const Selection selection = inTab<Canvas>()->selection();
        COMPARE_TEXT(selection.title, "Conv 3×3 ↓2 · Norm · ReLU");
        COMPARE_TEXT(scene().snapshot.graph().node(selection.node).name, "stem");
        type(find<QSpinBox>("beforeH"), "2");
        QCOMPARE(view()->marks().at(cardNamed("stem")).text, "edited");
        COMPARE_TEXT(card("stem").chipsOf(0).toString(), "N 1, C 8, H 8 → 9, W 8");
        key(Qt::Key_Z, Qt::ControlModifier);
        QVERIFY(view()->marks().empty() && card("stem").chips.empty());
    }

    void zoomingOpensWhatIsUnderTheMouseAndClosesItAgain()
    {
        openAsAUser(sourcePath("resources/samples/sample.onnx"));
        const auto turnWheel = [&](int angle) {
            QWheelEvent wheel(placeOfCard("stem"), {}, {}, {0, angle}, {}, Qt::ControlModifier, Qt::NoScrollPhase,
                              false);
            QApplication::sendEvent(view(), &wheel);
            settle();
        };
        turnWheel(600);
        QVERIFY(card("stem").kind == Diagram::Card::Kind::Node && card("pool").kind == Diagram::Card::Kind::Layer);
        turnWheel(-600);
        QVERIFY(card("stem").kind == Diagram::Card::Kind::Layer);
    }

    void theFlowAndTheColoursAreChosen()
    {
        openSample();
        select("pool");
        trigger("horizontal");
        trigger("byMultiplyAdds");
        QVERIFY(placeOfCard("stem").y() == placeOfCard("pool").y() &&
                placeOfCard("stem").x() < placeOfCard("pool").x());
        QVERIFY(view()->rect().contains(placeOfCard("pool")) && find<QLabel>("legend") != nullptr);
        COMPARE_TEXT(card("stem").lines.back(), "13,824 multiply-adds");
        view()->setFocus();
        key(Qt::Key_Left);
        COMPARE_TEXT(selectedName(), "stem_relu");
    }

    void aSelectionIsExportedAndExtracted()
    {
        openSample();
        select("stem");
        view()->setFocus();
        key(Qt::Key_Down, Qt::ShiftModifier);
        QTest::mouseClick(view(), Qt::LeftButton, Qt::ControlModifier, placeOfCard("stem_relu"));
        trigger("export-selection");
        answerFileDialog(scratch_ / "part.svg");
        const std::string picture = InputFile(scratch_ / "part.svg").readAll();
        VERIFY_CONTAINS(picture.c_str(), ">BatchNormalization<");
        VERIFY_CONTAINS(picture.c_str(), ">to pool<");
        QVERIFY(picture.find("MaxPool") == std::string::npos);

        trigger("extract");
        type(find<QLineEdit>("to"), "pool");
        answerFileDialog(scratch_ / "part.onnx");
        const Graph part = openFile(scratch_ / "part.onnx")->source;
        QCOMPARE(part.nodeCount(), 4U);
        QCOMPARE(part.info(part.body().inputs.at(0)).dims(), Dims({1, 3, 16, 16}));
        QCOMPARE(part.info(part.body().outputs.at(0).variable).dims(), Dims({1, 8, 4, 4}));
    }

    void eachModelHasATab()
    {
        openSample();
        select("pool");
        type(find<QSpinBox>("beforeH"), "1");
        QMimeData dropped;
        dropped.setUrls({QUrl::fromLocalFile(fromPath(writeDecoder(2, "a&b.onnx")))});
        QDragEnterEvent enter(QPoint(400, 400), Qt::CopyAction, &dropped, Qt::LeftButton, {});
        QDropEvent drop({400, 400}, Qt::CopyAction, &dropped, Qt::LeftButton, {});
        QApplication::sendEvent(window_.get(), &enter);
        QApplication::sendEvent(window_.get(), &drop);
        settle();
        auto* tabs = find<QTabBar>("models");
        QCOMPARE(tabs->tabText(0) + "|" + tabs->tabText(1), "sample.onnx •|a&&b.onnx");
        VERIFY_CONTAINS(labelText("totals"), "10 nodes");
        key(Qt::Key_Z, Qt::ControlModifier);
        key(Qt::Key_Tab, Qt::ControlModifier);
        QVERIFY(selectedName() == "pool" && window_->isWindowModified());
        openByKeys(scratch_ / "a&b.onnx");
        QVERIFY(tabs->count() == 2 && tabs->currentIndex() == 1);

        key(Qt::Key_W, Qt::ControlModifier);
        key(Qt::Key_W, Qt::ControlModifier);
        click(find<QMessageBox>()->button(QMessageBox::Cancel));
        QCOMPARE(tabs->count(), 1);
        key(Qt::Key_W, Qt::ControlModifier);
        click(find<QMessageBox>()->button(QMessageBox::Discard));
        openSample();
        QVERIFY(tabs->count() == 1 && !window_->isWindowModified());
    }

    void aChangedFileIsReadAgainInPlace()
    {
        openAsAUser(writeDecoder(60));
        look("/layers.30/Relu");
        // The notice of the change takes room from the view, which keeps its centre.
        const auto fromCentre = [&] { return placeOfSelected() - view()->rect().center(); };
        const QPoint place = fromCentre();
        writeDecoder(61);
        QTRY_VERIFY_WITH_TIMEOUT(labelText("totals").starts_with("246 nodes"), 20'000);
        settle();
        COMPARE_TEXT(selectedName(), "/layers.30/Relu");
        QVERIFY((fromCentre() - place).manhattanLength() <= 1); // An odd height has no middle pixel.
    }

    void aChangedFileWaitsWhileThereAreEdits()
    {
        const std::string sample = InputFile(sourcePath("resources/samples/sample.onnx")).readAll();
        openByKeys(scratch_.write("edited.onnx", sample));
        select("pool");
        type(find<QSpinBox>("beforeW"), "2");
        QTest::qWait(20);
        writeFile(scratch_ / "edited.onnx", sample);
        QTRY_VERIFY_WITH_TIMEOUT(banner().starts_with("The file has changed on disk"), 20'000);
        key(Qt::Key_R, Qt::ControlModifier);
        click(find<QMessageBox>()->defaultButton());
        VERIFY_CONTAINS(banner(), "read again");
        COMPARE_TEXT(edgeBelow("pool"), "N 1, C 8, H 4, W 5");
    }

    void anOperatorIsKeptInItsOwnForm()
    {
        openSample();
        trigger("readingOptions");
        auto* kept = find<QListWidget>("kept");
        kept->findItems("MaxPool", Qt::MatchExactly).at(0)->setCheckState(Qt::Checked);
        QTest::keyClick(kept->window(), Qt::Key_Return);
        settle();
        press("finishPass");
        COMPARE_TEXT(card("pool").title + " " + card("stem_relu").title, "MaxPool relu");
    }

    void aComparisonIsStartedFromTheOpenModel()
    {
        openByKeys(sourcePath("tests/data/pairs/mobilenet-1/a.onnx"));
        press("compareWith");
        answerFileDialog(sourcePath("tests/data/pairs/mobilenet-1/b.onnx"));
        COMPARE_TEXT(causesInNewComparison(), "padding-side");
    }

    void aComparisonIsStartedFromTheWelcomePage()
    {
        click(find<QPushButton>("compareModels"));
        for (const char* file : {"a.h5", "b.onnx"}) {
            click(find<QPushButton>("chooseFile"));
            answerFileDialog(sourcePath("tests/data/pairs/lenet") / file);
        }
        COMPARE_TEXT(causesInNewComparison(), "axis-order");
        press("close");
        click(find<QPushButton>("compareSamples"));
        COMPARE_TEXT(causesInNewComparison(), "padding-amount axis-order");
    }

    void whatTakesTheFocusHasAnAccessibleName()
    {
        openSample();
        select("pool");
        for (const QWidget* widget : partsOf<QWidget>(*window_)) {
            const auto* button = qobject_cast<const QAbstractButton*>(widget);
            const bool isControl = widget->isVisible() && (widget->focusPolicy() & Qt::TabFocus) != 0 &&
                                   widget->focusProxy() == nullptr && !widget->inherits("QTabBar") &&
                                   !widget->inherits("QScrollArea");
            QVERIFY2(!isControl || !widget->accessibleName().isEmpty() ||
                         (button != nullptr && !button->text().isEmpty()),
                     qPrintable(widget->metaObject()->className() + (" " + widget->objectName())));
        }
    }
};

QTEST_MAIN(NavigationTest)
#include "navigation_test.moc"
