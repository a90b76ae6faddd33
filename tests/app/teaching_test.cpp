#include "core/workspace/lessons.h"
#include "core/workspace/workspace.h"
#include "tests/support/window_driver.h"
#include "views/panels/text_panel.h"
#include "views/panels/window_panel.h"
#include "views/teaching/note_dialog.h"

#include <QCheckBox>
#include <QComboBox>
#include <QMessageBox>
#include <QSpinBox>

using namespace axiscope;
using namespace axiscope::testing;

class TeachingTest : public QObject, WindowDriver {
    Q_OBJECT

    void drawn() const
    {
        settle();
        QVERIFY(QTest::qWaitFor([&] { return window_->tab().isDrawn(); }, 60'000));
        settle();
    }
    void open(const Path& path) const
    {
        window_->open(path);
        drawn();
    }
    void forward() const
    {
        key(Qt::Key_F6);
        drawn();
    }
    QStringList frontTabs() const
    {
        QStringList titles;
        for (const QTabWidget* tabs : partsOf<QTabWidget>(*window_))
            titles << (tabs->isVisible() ? tabs->tabText(tabs->currentIndex()) : QString());
        return titles;
    }
    QString labels() const { return visibleTextIn(*window_); }
    void typeText(const QString& text) const
    {
        auto* editor = find<QPlainTextEdit>("playgroundText");
        editor->selectAll();
        QTest::keyClicks(editor, text);
        QTest::qWait(350);
        drawn();
    }
    void saveWorkspace(const Path& path) const
    {
        key(Qt::Key_S, Qt::ControlModifier | Qt::AltModifier);
        answerFileDialog(path);
        settle();
    }

private Q_SLOTS:
    void init() { openWindow(); }
    void cleanup()
    {
        closeWindow();
        Theme::setPresenting(false);
    }

    void everyLessonRunsToItsEnd_data()
    {
        QTest::addColumn<int>("lesson");
        for (int i = 0; i < std::ssize(lessons); ++i)
            QTest::newRow(std::string(lessons[i].file).c_str()) << i;
    }
    void everyLessonRunsToItsEnd()
    {
        QFETCH(int, lesson);
        click(find<QPushButton>(qPrintable(QString("lesson%1").arg(lesson + 1))));
        drawn();
        QCOMPARE(window_->tab().title(), qt(lessons[lesson].title));
        for (const Note& note : readWorkspace(window_->tab().path()).notes) {
            COMPARE_TEXT(labelText("noteTitle"), note.title);
            QCOMPARE(edgeBelow(scene().diagram.cards[view()->selected().value()].name).find('?') != std::string::npos,
                     note.hidesShape);
            if (!note.answer.empty())
                forward();
            const Node& selected = scene().snapshot.graph().node(window_->tab().canvas().selection().node);
            COMPARE_TEXT(window_->document().analysis().source.node(selected.origin.front()).name, note.node);
            QVERIFY(frontTabs().contains(qt(note.state->view.panels.back())));
            QVERIFY(window_->document().trace() && window_->document().trace()->failure.empty());
            forward();
        }
        QVERIFY(!window_->tab().isModified());
    }

    void theWindowPanelKeepsItsWidthAtEveryHeight()
    {
        click(find<QPushButton>("lesson3"));
        drawn();
        std::set<int> widths;
        for (int height = 560; height < 900; height += 20) {
            window_->resize(1440, height);
            QCoreApplication::processEvents();
            widths.insert(find<WindowPanel>()->width());
        }
        QCOMPARE(widths.size(), size_t{1});
    }

    void aHiddenShapeIsNowhereToBeSeen()
    {
        scratch_.write("m.axir",
                       "input x: f32[N=1, C=1, H=75, W=75]\ny = max_pool(x, size=[3, 3], stride=[2, 2]) @ pool\n"
                       "output z: f32[1, 1, 37, 37] = relu(y) @ after");
        open(scratch_.write("m.axiscope", R"({"axiscope": 1, "model": {"path": "m.axir"}, "state": {"run": true},
                                              "notes": [{"node": "pool", "hide": true}]})"));
        const auto everything = [&] {
            QString seen = qt(edgeBelow("pool") + edgeBelow("after"));
            for (const char* node : {"after", "pool"}) {
                select(node);
                for (const char* name : {"details", "reports"}) {
                    auto* tabs = find<QTabWidget>(name);
                    for (int i = 0; i < tabs->count(); ++i) {
                        tabs->setCurrentIndex(i);
                        settle();
                        seen += labels() + partOf<TextPanel>(*window_)->toPlainText();
                        for (QTreeWidgetItemIterator row(partOf<Inspector>(*window_)); *row != nullptr; ++row)
                            seen += (*row)->text(1);
                    }
                }
            }
            return seen;
        };
        const QString hidden = everything();
        QVERIFY2(!hidden.contains(QRegularExpression(R"(\b(37|1,369)\b)")), qPrintable(hidden));
        QVERIFY(hidden.contains("H=75"));
        click(find<QPushButton>("noteForward"));
        const QString shown = everything();
        QVERIFY(shown.contains("H 37") && shown.contains("H=37") && shown.contains("1×1×37×37"));
    }

    void aTeacherHandsOutAState()
    {
        const Path model = scratch_.write("net.onnx", InputFile(sourcePath("resources/samples/sample.onnx")).readAll());
        open(model);
        window_->document().edit({findNode(window_->document().analysis().source, "stem"), "padding", "1:1,1:1"});
        settle();
        press("finishPass");
        press("step");
        select("pool");
        view()->zoomTo(1.25);
        key(Qt::Key_M, Qt::ControlModifier);
        QTest::keyClicks(find<QLineEdit>("title"), "Look here");
        QTest::keyClicks(find<QPlainTextEdit>("text"), "<img src=x> is **text**");
        find<NoteDialog>()->accept();
        drawn();
        VERIFY_CONTAINS(labelText("noteText"), "&lt;img src=x&gt; is <b>text</b>");
        QVERIFY(window_->isWindowModified());
        const Cursor cursor = window_->document().cursor();
        saveWorkspace(scratch_ / "class.axiscope");
        QVERIFY2(!window_->isWindowModified(), banner().c_str());

        closeWindow();
        openWindow();
        openByKeys(scratch_ / "class.axiscope");
        drawn();
        QCOMPARE(window_->tab().title(), "class.axiscope");
        QVERIFY(window_->document().cursor() == cursor && window_->document().edits().size() == 1);
        QCOMPARE(view()->selected(), cardNamed("pool"));
        QCOMPARE(view()->zoom(), 1.25);
        QCOMPARE(view()->marks().at(cardNamed("pool")).text, "note 1");
        press("undo");
        press("back");
        forward();
        COMPARE_TEXT(labelText("noteTitle"), "Look here");
        QVERIFY(window_->document().cursor() == cursor && window_->document().edits().size() == 1);

        // Edits to the old contents must not be stored beside the hash of the new ones.
        press("undo");
        scratch_.write("net.onnx", InputFile(sourcePath("resources/samples/shapes.onnx")).readAll());
        saveWorkspace(scratch_ / "stale.axiscope");
        QVERIFY(!std::filesystem::exists(scratch_ / "stale.axiscope"));
        closeWindow();
        openWindow();
        open(scratch_ / "class.axiscope");
        VERIFY_CONTAINS(banner(), "has changed since the workspace was saved");
        QVERIFY(!window_->document().isOpen());
    }

    void anAnswerConcernsTheNoteThatItWasAskedAbout()
    {
        const Path path = scratch_ / "notes.axiscope";
        writeWorkspace({.text = "input x: f32[C=2] output y = relu(x)", .notes = {{"first"}, {"second"}, {"third"}}},
                       path);
        open(path);
        const auto savedTitles = [&] {
            std::filesystem::remove(path); // Or the dialog asks whether to replace it.
            saveWorkspace(path);
            std::vector<std::string> titles;
            std::ranges::transform(readWorkspace(path).notes, std::back_inserter(titles), &Note::title);
            return join(titles, " ");
        };
        const auto deleteTwiceOver = [&] {
            command("deleteNote")->trigger();
            command("deleteNote")->trigger();
            for (QMessageBox* question : partsOf<QMessageBox>(*window_))
                click(question->button(QMessageBox::Yes));
        };
        forward();
        COMPARE_TEXT(labelText("noteTitle"), "first");
        command("moveNoteDown")->trigger();
        deleteTwiceOver();
        COMPARE_TEXT(savedTitles(), "second third");

        // What was typed for a note that has gone meanwhile is kept, and replaces no other.
        command("editNote")->trigger();
        QTest::keyClicks(find<QLineEdit>("title"), "-revised");
        deleteTwiceOver();
        find<NoteDialog>()->accept();
        COMPARE_TEXT(savedTitles(), "second third-revised");
        deleteTwiceOver();
        deleteTwiceOver();
        COMPARE_TEXT(savedTitles(), "");
    }

    void theFormFollowsTheText()
    {
        click(find<QPushButton>("openPlayground"));
        drawn();
        const auto valueOf = [&](const char* name) { return find<QSpinBox>(name)->value(); };
        window_->document().edit({NodeId{1}, "stride", "3"});
        drawn();
        QCOMPARE(valueOf("stride"), 3);
        typeText("input x: f32[N=1, H=9, W=600, C=2] output y = max_pool(x, size=[2, 2], order=NHWC) @ layer");
        QCOMPARE(find<QComboBox>("experimentKind")->currentText(), "Max pooling");
        QCOMPARE(find<QComboBox>("experimentOrder")->currentText(), "NHWC");
        QCOMPARE((std::array{valueOf("height"), valueOf("width"), valueOf("kernel"), valueOf("padding")}),
                 (std::array{9, 600, 2, 0}));
        type(find<QSpinBox>("height"), "5");
        drawn();
        COMPARE_TEXT(edgeBelow("layer"), "N 1, H 4, W 599, C 2");

        // A slip in the form must not replace a text that the form can't say.
        typeText("input x: f32[N=1, H=9, W=9, C=2] output y = max_pool(x, size=[2, 3], order=NHWC) @ layer");
        QCOMPARE(find<QComboBox>("experimentKind")->currentIndex(), -1);
        QVERIFY(!find<QSpinBox>("height")->isEnabled());
    }

    void thePlaygroundFollowsItsFormAndText()
    {
        click(find<QPushButton>("openPlayground"));
        drawn();
        COMPARE_TEXT(edgeBelow("layer"), "N 1, C 4, H 4, W 4");
        QVERIFY(frontTabs().contains("Window"));
        type(find<QSpinBox>("height"), "11");
        drawn();
        COMPARE_TEXT(edgeBelow("layer"), "N 1, C 4, H 6, W 4");
        QVERIFY(!window_->tab().isModified());

        auto* editor = find<QPlainTextEdit>("playgroundText");
        window_->document().edit({NodeId{1}, "padding", "0:3,1:1"});
        drawn();
        QVERIFY(editor->toPlainText().contains("after=[3, 1]"));
        press("undo");
        QVERIFY(editor->toPlainText().contains("after=[1, 1]"));

        typeText("input x: f32[2, 3] output y = relu(unknown) @ mine");
        VERIFY_CONTAINS(labelText("playgroundFaults"), "Line 1: \"unknown\" is not defined");
        QCOMPARE(editor->extraSelections().at(0).cursor.selectedText(), "unknown");
        COMPARE_TEXT(edgeBelow("layer"), "N 1, C 4, H 6, W 4");
        typeText("input x: f32[2, 3] output y = matmul(x, x) @ mine");
        QCOMPARE(editor->extraSelections().at(0).cursor.selectedText(), "matmul");
        QVERIFY(card("mine").problem);
        typeText("input x: f32[2, 3] output y = transpose(x, from=[1, 0]) @ mine");
        QVERIFY(editor->extraSelections().isEmpty());

        key(Qt::Key_W, Qt::ControlModifier);
        click(find<QMessageBox>()->button(QMessageBox::Save));
        answerFileDialog(scratch_ / "play.axiscope");
        drawn();
        QVERIFY(!window_->document().isOpen());
        open(scratch_ / "play.axiscope");
        COMPARE_TEXT(edgeBelow("mine"), "3, 2");
        QVERIFY(find<QPlainTextEdit>("playgroundText")->toPlainText().contains("transpose"));
    }

    void theReferenceFollowsTheSelection()
    {
        openSample();
        showPanel("reference");
        select("pool");
        COMPARE_TEXT(labelText("referenceTitle"), "Max pooling");
        VERIFY_CONTAINS(labelText("referenceText"), "ceil_mode");
        open(scratch_.write("custom.axir", "input x: f32[1]\noutput y = onnx::\"my.Conv\"/1(x) @ custom"));
        showPanel("reference");
        select("custom");
        VERIFY_CONTAINS(labelText("referenceText"), "know this operator");
    }

    void presentingEnlargesEverythingAndGoesBack()
    {
        click(find<QPushButton>("lesson1"));
        drawn();
        QWidgetList widgets{find<QLabel>("noteText"), find<QLabel>("totals"), partOf<TextPanel>(*window_)};
        for (QTabBar* bar : partsOf<QTabBar>(*window_))
            widgets << bar;
        const auto sizes = [&] {
            std::vector<double> all{view()->zoom(), 1.0 * find<QTabWidget>("navigation")->width()};
            for (const QWidget* widget : widgets)
                all.push_back(widget->font().pixelSize());
            return all;
        };
        const auto usual = sizes();
        key(Qt::Key_F11);
        drawn();
        for (size_t i = 0; i < usual.size(); ++i)
            QVERIFY2(sizes()[i] > 1.25 * usual[i], qPrintable(QString::number(i)));
        key(Qt::Key_F11);
        drawn();
        for (size_t i = 0; i < usual.size(); ++i)
            QCOMPARE(sizes()[i], usual[i]);
    }
};

QTEST_MAIN(TeachingTest)
#include "teaching_test.moc"
