#include "core/workspace/lessons.h"
#include "core/workspace/work_state.h"
#include "tests/support/window_driver.h"
#include "views/panels/text_panel.h"
#include "views/panels/window_panel.h"
#include "views/teaching/cells_panel.h"
#include "views/teaching/note_dialog.h"
#include "views/teaching/notes_panel.h"
#include "views/welcome_page.h"
#include "views/workbench/window_picture.h"

#include <QCheckBox>
#include <QComboBox>
#include <QJsonArray>
#include <QJsonDocument>
#include <QMessageBox>
#include <QScrollBar>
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
    bool isInFront(const std::string& id) const { return panels().inFront().contains(qt(id)); }
    std::string selectedName() const
    {
        const Node& node = scene().snapshot.graph().node(window_->tab().canvas().selection().node);
        return window_->document().analysis().source.node(node.origin.front()).name;
    }
    void openLesson(int number) const
    {
        click(find<QPushButton>(qPrintable(QString("lesson%1").arg(number))));
        drawn();
    }
    void turn(Qt::Key code, int times = 1) const
    {
        for (int i = 0; i < times; ++i) {
            key(code);
            drawn();
        }
    }
    /// The graph may be out of sight.
    const Scene& scene() const { return *window_->tab().canvas().view()->scene(); }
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
        openLesson(lesson + 1);
        QCOMPARE(window_->tab().title(), qt(lessons[lesson].title));
        for (const Note& note : readWorkspace(window_->tab().path()).notes) {
            COMPARE_TEXT(labelText("noteTitle"), note.title);
            const Node& selected = scene().snapshot.graph().node(window_->tab().canvas().selection().node);
            QCOMPARE(!scene().snapshot.graph().info(selected.output()).dims(), note.hidesShape);
            if (note.asks()) {
                type(find<QLineEdit>("prediction"), qt(split(note.answer, '*').at(2)).replace("×", "x"));
                drawn();
                VERIFY_CONTAINS(labelText("verdict"), "is right");
            }
            COMPARE_TEXT(selectedName(), note.node);
            for (const std::string& id : note.state->view.panels)
                QVERIFY2(isInFront(id) || find<WindowPanel>()->parts().contains(qt(id)), id.c_str());
            QVERIFY(!isInFront("edits") && !inTab<QToolBar>("noteTools")->isVisible());
            QVERIFY(!isInFront("cells") || find<CellsPanel>()->cells());
            QVERIFY(window_->document().trace() && window_->document().trace()->failure.empty());
            QVERIFY(!window_->tab().isModified());
            turn(Qt::Key_PageDown);
        }
        if (lesson + 1 < std::ssize(lessons))
            QCOMPARE(window_->tab().title(), qt(lessons[lesson + 1].title));
        else
            QVERIFY(isInFront("playground"));
    }

    void copiesOfReleasedLessonsWorkWhole_data()
    {
        QTest::addColumn<QString>("file");
        for (const auto& entry : std::filesystem::directory_iterator(sourcePath("tests/data/workspace/lessons1")))
            QTest::newRow(entry.path().filename().c_str()) << fromPath(entry.path());
    }
    void copiesOfReleasedLessonsWorkWhole()
    {
        QFETCH(QString, file);
        const std::map<QString, std::string> ids{
            {"Window", "window"},     {"Attributes", "attributes"}, {"Values", "values"}, {"Table", "value-table"},
            {"Heat map", "heat-map"}, {"Reference", "reference"},   {"Code", "code"}};
        open(toPath(file));
        for (const QJsonValue& note :
             QJsonDocument::fromJson(qt(InputFile(toPath(file)).readAll()).toUtf8())["notes"].toArray()) {
            QCOMPARE(qt(labelText("noteTitle")), note["title"].toString());
            QCOMPARE(edgeBelow(scene().diagram.cards[view()->selected().value()].name).find('?') != std::string::npos,
                     note["hide"].toBool());
            if (!note["answer"].isUndefined())
                forward();
            QVERIFY(panels().mode() == WorkMode::Learn && isInFront("graph") && isInFront("notes"));
            for (const QJsonValue& title : note["state"]["view"]["panels"].toArray())
                QVERIFY2(isInFront(ids.at(title.toString())), qPrintable(title.toString()));
            if (isInFront("window"))
                QVERIFY(find<WindowPanel>()->parts() == QStringList({"formula", "arithmetic"}));
            QCOMPARE(qt(selectedName()), note["node"].toString());
            const Document& document = window_->document();
            QCOMPARE(std::ssize(document.edits()), note["state"]["edits"].toArray().size());
            QCOMPARE(document.history() ? qt(namedStep(*document.history(), document.cursor()).pass) : "",
                     note["state"]["step"]["pass"].toString());
            QVERIFY(document.trace() && document.trace()->failure.empty());
            forward();
        }
        COMPARE_TEXT(banner(), "");
    }

    void aReleasedWorkspaceOpensWithItsState()
    {
        open(sourcePath("tests/data/workspace/version1.axiscope"));
        QCOMPARE(panels().mode(), WorkMode::Convert);
        QVERIFY(isInFront("graph") && isInFront("notes") && isInFront("reference") && !isInFront("change"));
        COMPARE_TEXT(selectedName(), "pool");
        QCOMPARE(view()->zoom(), 1.25);
        const Document& document = window_->document();
        QVERIFY((namedStep(*document.history(), document.cursor()) == WorkState::Step{"remove-identities", 0, 1}));
        QVERIFY(document.edits().size() == 1 && document.trace());
    }

    void releasedPanelsComeBack_data()
    {
        QTest::addColumn<QString>("model");
        QTest::addColumn<QString>("titles");
        QTest::addColumn<QString>("ids");
        const QString file = R"("path": "sample:window.axir")";
        const QString text = R"x("text": "input x: f32[1, 1, 4, 4] output y = max_pool(x, size=[2, 2])")x";
        QTest::newRow("values") << file << R"("Steps", "Values", "Table", "IR text")"
                                << "graph steps text value-table values";
        QTest::newRow("search") << file << R"("Search", "Findings")" << "findings graph outline";
        QTest::newRow("playground") << text << R"("Playground", "Window")" << "graph playground window";
        QTest::newRow("steps of a playground")
            << text << R"("Steps", "Attributes", "Memory")" << "attributes graph memory steps";
    }
    void releasedPanelsComeBack()
    {
        QFETCH(QString, model);
        QFETCH(QString, titles);
        QFETCH(QString, ids);
        const QString form = R"({"axiscope": 1, "model": {%1}, "state": {"view": {"selected": "#0", "panels": [%2]}}})";
        open(scratch_.write("old.axiscope", form.arg(model, titles).toStdString()));
        QStringList shown = panels().inFront();
        shown.sort();
        QCOMPARE(shown.join(' '), ids);
        QCOMPARE(panels().mode(), model.contains("path") ? WorkMode::Inspect : WorkMode::Learn);
    }

    void aWrongPredictionKeepsTheSecret()
    {
        openLesson(1);
        QCOMPARE(window_->focusWidget(), find<QLineEdit>("prediction"));
        type(find<QLineEdit>("prediction"), "4x4");
        COMPARE_TEXT(labelText("verdict"), "Not 4x4. Try again.");
        QVERIFY(!labels().contains("5×5") && !labels().contains("⌊"));
        type(find<QLineEdit>("prediction"), "5, 5");
        QVERIFY(labels().contains("5×5") && !labels().contains("⌊"));
        turn(Qt::Key_Return);
        COMPARE_TEXT(labelText("noteTitle"), "Padding makes room");
        QVERIFY(find<QLineEdit>("prediction")->text().isEmpty() && !inTab<QLabel>("verdict")->isVisible());
        key(Qt::Key_Z, Qt::ControlModifier);
        QVERIFY(window_->document().edits().empty());
        click(find<QPushButton>("note5"));
        drawn();
        COMPARE_TEXT(labelText("largeFormulas"), "⌊(7 + 0 + 0 − 3) / 3⌋ + 1 = ?");
    }

    void aLessonsPictureFillsTheCentre()
    {
        openLesson(2);
        turn(Qt::Key_PageDown, 2);
        const auto* picture = find<WindowPicture>();
        const QRectF ground = picture->figure().boards.back().ground.rect();
        QVERIFY(picture->toWidget(ground.bottomRight()).y() - picture->toWidget(ground.topLeft()).y() > 768 * 0.45);
        QVERIFY(picture->rect().contains(picture->toWidget(picture->figure().caption.bottomLeft())));
        QVERIFY(!inTab<QSpinBox>("strideH")->isVisible());
        press("settings");
        type(find<QSpinBox>("strideH"), "1");
        press("show-edits");
        press("writeNotes");
        QVERIFY(isInFront("edits") && inTab<QToolBar>("noteTools")->isVisible());
    }

    void theMemoryIsDrawn()
    {
        openLesson(5);
        QVERIFY(find<CellsPanel>()->cells().value().output.values.empty());
        forward();
        const NodeCells cells = find<CellsPanel>()->cells().value();
        // From np.arange(24).reshape(1, 2, 4, 3).transpose(0, 3, 1, 2).
        QCOMPARE(cells.sources,
                 Dims({0, 3, 6, 9, 12, 15, 18, 21, 1, 4, 7, 10, 13, 16, 19, 22, 2, 5, 8, 11, 14, 17, 20, 23}));
        for (size_t i = 0; i < cells.sources.size(); ++i)
            QCOMPARE(cells.output.values.at(i), cells.inputs.at(0).values.at(cells.sources[i]));
    }

    void pageKeysTurnNotesOnlyInALessonOrWhilePresenting()
    {
        open(scratch_.write("a.axiscope", R"({"axiscope": 2, "model": {"path": "sample:sample.onnx"},
                                              "notes": [{"title": "first"}, {"title": "second"}]})"));
        forward();
        view()->zoomTo(2);
        view()->setFocus();
        const QPoint before = placeOfCard("stem");
        turn(Qt::Key_PageDown);
        QVERIFY(placeOfCard("stem") != before);
        COMPARE_TEXT(labelText("noteTitle"), "first");
        turn(Qt::Key_F11);
        QVERIFY(window_->isFullScreen());
        turn(Qt::Key_PageDown);
        COMPARE_TEXT(labelText("noteTitle"), "second");
        turn(Qt::Key_PageUp);
        turn(Qt::Key_Escape);
        QVERIFY(!window_->isFullScreen() && Theme::magnification() == 1);
        turn(Qt::Key_PageDown);
        COMPARE_TEXT(labelText("noteTitle"), "first");
    }

    void learnOffersTheLessons()
    {
        press("learn");
        QVERIFY(partsOf<QPushButton>(*window_, "openModel").isEmpty());
        press("inspect");
        openSample();
        press("learn");
        QVERIFY(find<QPushButton>("openPlayground")->isEnabled());
        openLesson(2);
        QCOMPARE(window_->tab().title(), "SAME is not kernel/2");
    }

    void theWelcomePageFitsASmallScreen()
    {
        WelcomePage page(toolbox().formats, QStringList(6, QString("/a/long/path/").repeated(9) + "model.onnx"));
        page.resize(find<WelcomePage>()->size());
        page.show();
        settle();
        QVERIFY(page.verticalScrollBar()->maximum() == 0 && page.horizontalScrollBar()->maximum() == 0);
        click(find<QPushButton>("openModelFolder"));
        QCOMPARE(find<QFileDialog>()->fileMode(), QFileDialog::Directory);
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
                for (const char* id :
                     {"window", "attributes", "values", "reference", "findings", "text", "code", "memory"}) {
                    showPanel(id);
                    seen += labels() + partOf<TextPanel>(*window_)->toPlainText();
                    for (QTreeWidgetItemIterator row(partOf<Inspector>(*window_)); *row != nullptr; ++row)
                        seen += (*row)->text(1);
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
        panels().toggle("change");
        select("pool");
        view()->zoomTo(1.25);
        key(Qt::Key_M, Qt::ControlModifier);
        QTest::keyClicks(find<QLineEdit>("title"), "Look here");
        QTest::keyClicks(find<QPlainTextEdit>("text"), "<img src=x> is **text**");
        QTest::keyClicks(find<QLineEdit>("expected"), "7 | seven");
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
        type(find<QLineEdit>("prediction"), "Seven");
        VERIFY_CONTAINS(labelText("verdict"), "is right");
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

        // A slip in the form must not replace what the form can't say.
        typeText("input x: f32[N=1, H=9, W=9, C=2] output y = max_pool(x, size=[2, 3], order=NHWC) @ layer");
        type(find<QSpinBox>("height"), "5");
        drawn();
        COMPARE_TEXT(edgeBelow("layer"), "N 1, H 4, W 7, C 2");
    }

    void aChangeToOneSideLeavesTheFormWorking()
    {
        click(find<QPushButton>("openPlayground"));
        drawn();
        window_->document().edit({NodeId{1}, "padding", "0:3,1:1"});
        drawn();
        for (const char* name : {"height", "width", "channels", "filters", "kernel", "stride", "dilation", "padding"})
            QVERIFY2(find<QSpinBox>(name)->isEnabled(), name);
        QCOMPARE(find<QComboBox>("experimentKind")->currentText(), "Convolution");
        type(find<QSpinBox>("stride"), "1");
        drawn();
        type(find<QSpinBox>("dilation"), "2");
        drawn();
        COMPARE_TEXT(edgeBelow("layer"), "N 1, C 4, H 6, W 5");
    }

    void thePlaygroundFollowsItsFormAndText()
    {
        click(find<QPushButton>("openPlayground"));
        drawn();
        COMPARE_TEXT(edgeBelow("layer"), "N 1, C 4, H 4, W 4");
        QVERIFY(isInFront("window"));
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
            std::vector<double> all{1.0 * find<NotesPanel>()->width()};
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
