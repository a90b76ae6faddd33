#include "tests/support/window_driver.h"
#include "views/dialogs/export_dialog.h"

#include <QCheckBox>
#include <QComboBox>
#include <QDesktopServices>
#include <QNetworkAccessManager>
#include <QNetworkProxy>
#include <QNetworkReply>

using namespace axiscope;
using namespace axiscope::testing;

class ExportingTest : public QObject, WindowDriver {
    Q_OBJECT

    Document& document() const { return window_->tab().document(); }
    void open(const std::string& text) const { openByKeys(scratch_.write("model.axir", text)); }
    void askToExport(const char* target) const
    {
        panels().setMode(WorkMode::Convert);
        auto* picker = find<QComboBox>("target");
        picker->setCurrentIndex(picker->findData(target));
        Q_EMIT picker->activated(picker->currentIndex());
        settle();
        click(find<QPushButton>("export"));
    }
    void proceed() const
    {
        find<ExportDialog>()->accept();
        settle();
    }
    /// "batch = 1 open, T = 128 fixed", with a ! after a size that can't stay open.
    std::string sizes() const
    {
        return join(find<ExportDialog>()->sizes(), ", ", [](const ExportSize& size) {
            return fmt::format("{} = {} {}{}", size.name, join(size.value.value_or(Dims()), "x"),
                               size.isFixed ? "fixed" : "open", size.canStayOpen ? "" : "!");
        });
    }
    std::string writtenInput(const char* name) const
    {
        answerFileDialog(scratch_ / name);
        const Graph graph = openFile(scratch_ / name)->canonical;
        return toString(graph.info(graph.body().inputs.at(0)).shape.value());
    }
    /// The type and the body, or else the kind of error.
    static QByteArray fetch(const QUrl& url)
    {
        QNetworkAccessManager browser;
        browser.setProxy(QNetworkProxy::NoProxy);
        QNetworkReply* reply = browser.get(QNetworkRequest(url));
        if (!QTest::qWaitFor([&] { return reply->isFinished(); }) || reply->error() != QNetworkReply::NoError)
            return reply->error() == QNetworkReply::ContentNotFoundError ? "not found" : "no answer";
        return reply->rawHeader("Content-Type") + " " + reply->readAll();
    }

    QUrl opened_;

public Q_SLOTS:
    void noteOpened(const QUrl& url) { opened_ = url; }

private Q_SLOTS:
    void initTestCase()
    {
        for (const char* scheme : {"file", "http"})
            QDesktopServices::setUrlHandler(scheme, this, "noteOpened");
    }
    void cleanupTestCase()
    {
        for (const char* scheme : {"file", "http"})
            QDesktopServices::unsetUrlHandler(scheme);
    }
    void init() { openWindow(); }
    void cleanup() { closeWindow(); }

    void thePipelineExportsAfterItsPassesAndTheMenuAtTheStep()
    {
        openSample();
        askToExport("onnx");
        proceed();
        answerFileDialog(scratch_ / "after.onnx");
        QCOMPARE(openFile(scratch_ / "after.onnx")->source.nodeCount(), 11U);
        click(find<QPushButton>("openFolder"));
        QCOMPARE(opened_, QUrl::fromLocalFile(fromPath((scratch_ / "after.onnx").parent_path())));
        press("export-onnx");
        answerFileDialog(scratch_ / "before.onnx");
        QCOMPARE(openFile(scratch_ / "before.onnx")->source.nodeCount(), 17U);
    }

    void sizesStayOpenWhereTheTargetCan_data()
    {
        QTest::addColumn<QString>("target");
        QTest::addColumn<QString>("expected");
        for (const char* target : {"onnx", "axir", "keras", "webgpu", "webassembly", "fallback", "web"})
            QTest::newRow(target) << target << "batch = 1 open";
        for (const char* target : {"nnef", "webgl"})
            QTest::newRow(target) << target << "batch = 1 fixed!";
    }

    void sizesStayOpenWhereTheTargetCan()
    {
        QFETCH(QString, target);
        QFETCH(QString, expected);
        open("input x: f32[batch, 4] output y = relu(x)");
        askToExport(qPrintable(target));
        COMPARE_TEXT(sizes(), expected.toStdString());
        QVERIFY(partOf<QLabel>(*window_, "exportProblem")->isHidden());
    }

    void onlyTheSizeThatANodeNeedsIsFixed()
    {
        open("input x: f32[batch, length] const scales: f32[2] = [1, 0.5] "
             "output y = resize(x, _, scales, method=linear, antialias=true)");
        askToExport("fallback");
        COMPARE_TEXT(sizes(), "batch = 1 open, length = 128 fixed!");
        proceed();
        answerFileDialog(scratch_ / "code");
        VERIFY_CONTAINS(banner(), "It is fixed to length = 128.");
    }

    void sizesAreFixedForOneExportOnly()
    {
        open("input x: f32[batch, 4] i = identity(x) j = identity(i) output y = relu(j)");
        key(Qt::Key_F8);
        press("export-axir");
        find<QCheckBox>("open batch")->click();
        type(find<QLineEdit>("size batch"), "3");
        COMPARE_TEXT(writtenInput("step.axir"), "3×4");
        QCOMPARE(openFile(scratch_ / "step.axir")->source.nodeCount(), 2U);
        askToExport("nnef");
        find<QLineEdit>("size batch")->selectAll();
        QTest::keyClicks(find<QLineEdit>("size batch"), "5");
        find<QComboBox>("exportedGraph")->setCurrentIndex(1);
        settle();
        proceed();
        COMPARE_TEXT(writtenInput("nnef"), "5×4");
        QVERIFY(document().bindings().empty() && !document().undoStack().canUndo());
    }

    void aModelInItsOwnFormatIsFixedToo()
    {
        open("input x: f32[batch, 4] output y = relu(x)");
        exportTo("onnx", scratch_ / "open.onnx");
        settle();
        openByKeys(scratch_ / "open.onnx");
        press("export-onnx");
        find<QCheckBox>("open batch")->click();
        type(find<QLineEdit>("size batch"), "3");
        COMPARE_TEXT(writtenInput("fixed.onnx"), "3×4");
    }

    void sizesThatDontFitAreRefusedInTheDialog()
    {
        open("input x: f32[n, 4] input z: f32[m, 4] output y = add(x, z)");
        askToExport("nnef");
        type(find<QLineEdit>("size n"), "many");
        VERIFY_CONTAINS(labelText("exportProblem"), "a whole number");
        find<QLineEdit>("size m")->setText("3");
        type(find<QLineEdit>("size n"), "2");
        VERIFY_CONTAINS(labelText("exportProblem"), "The model can't take n = 2, m = 3.");
        type(find<QLineEdit>("size n"), "3");
        COMPARE_TEXT(writtenInput("fitting"), "3×4");
    }

    void anInputWithoutARankIsAskedFor()
    {
        open("input x: f32 output y = relu(x)");
        askToExport("onnx");
        COMPARE_TEXT(sizes(), "x =  fixed!");
        proceed();
        VERIFY_CONTAINS(labelText("exportProblem"), "a shape, such as");
        type(find<QLineEdit>("size x"), "2x5");
        COMPARE_TEXT(writtenInput("ranked.onnx"), "2×5");
    }

    void anExtentWithoutANameIsFixedWithItsInput()
    {
        open("input x: f32[?, 4] output y = relu(x)");
        askToExport("nnef");
        COMPARE_TEXT(sizes(), "x = 1x4 fixed!");
        proceed();
        COMPARE_TEXT(writtenInput("unnamed"), "1×4");
    }

    void anObstacleThatIsNoSizeIsNotBlamedOnThem()
    {
        open("input x: f32[batch] output y = onnx::Wobble/1(x)");
        askToExport("fallback");
        COMPARE_TEXT(sizes(), "batch = 1 open");
        VERIFY_CONTAINS(labelText("exportProblem"), "Wobble");
    }

    void theDemoIsServedFromItsFolderWhileTheTabLives()
    {
        openSample();
        askToExport("fallback");
        proceed();
        answerFileDialog(scratch_ / "site");
        click(find<QPushButton>("openDemo"));
        const QUrl page = opened_;
        QCOMPARE(page.host(), "127.0.0.1");
        QVERIFY(fetch(page).startsWith("text/html <!doctype html>"));
        QVERIFY(fetch(page.resolved(QUrl("model.mjs"))).startsWith("text/javascript "));
        const std::string large(5'000'000, 'w');
        scratch_.write("site/large.bin", large);
        QVERIFY(fetch(page.resolved(QUrl("large.bin"))) == "application/octet-stream " + QByteArray(large.c_str()));

        std::filesystem::create_symlink(scratch_.write("beside.txt", "private"), scratch_ / "site" / "link.txt");
        for (const char* other : {"link.txt", "..%2Fbeside.txt", "../index.html", "missing", "."})
            QCOMPARE(fetch(page.resolved(QUrl(other))), "not found");
        closeWindow();
        QCOMPARE(fetch(page), "no answer");
    }
};

QTEST_MAIN(ExportingTest)
#include "exporting_test.moc"
