// AXISCOPE_RANDOM_SEED and AXISCOPE_RANDOM_ACTIONS choose the run. AXISCOPE_RANDOM_LOG=1 prints each action before it
// is taken.
#include "app/comparison/comparison_slot.h"
#include "core/formats/arrays/tensor_files.h"
#include "core/formats/open.h"
#include "tests/support/confinement.h"
#include "tests/support/random_user.h"

#include <QListWidget>
#include <QScrollArea>
#include <QSignalSpy>

#include <fstream>

using namespace axiscope;
using namespace axiscope::testing;

namespace {

namespace fs = std::filesystem;

int setting(const char* name, int usual)
{
    return qEnvironmentVariableIsSet(name) ? qEnvironmentVariableIntValue(name) : usual;
}

/// The graphs as text, with all shapes and weights.
std::string contentsOf(const Analysis& analysis)
{
    return textOf(analysis.source) + textOf(analysis.canonical);
}

} // namespace

class RandomActionsTest : public QObject {
    Q_OBJECT

    const Scratch& scratch_ = confine();
    std::unique_ptr<MainWindow> window_;
    std::unique_ptr<RandomUser> user_;
    std::map<QString, int> counts_;
    std::set<std::string> restoredFormats_;
    int undone_ = 0;

    RandomUser::Files copyFiles(const std::string& folder) const
    {
        RandomUser::Files files{.outputs = scratch_ / folder / "outputs"};
        createFolder(files.outputs);
        for (const char* name : {"edits", "onnx/external_weight_files", "pairs/two-mistakes"})
            fs::copy(sourcePath("tests/data") / name, scratch_ / folder / Path(name).filename(),
                     fs::copy_options::recursive);
        for (const char* name : {"edits/opset19.onnx", "edits/flat.pb", "edits/module", "edits/functional3.keras",
                                 "edits/sequential3.h5", "edits/flat.nnef/graph.nnef", "edits/2d.chainer",
                                 "external_weight_files/model.onnx", "two-mistakes/a.onnx", "two-mistakes/b.onnx"})
            files.models.push_back(scratch_ / folder / name);
        for (const Dims& dims : {Dims{3}, Dims{3, 2, 3, 3}}) {
            files.tensors.push_back(scratch_ / folder / fmt::format("rank{}.npy", dims.size()));
            writeNpy(files.tensors.back(), Tensor(ElementType::Float32, dims));
        }
        return files;
    }

    void employUser(const RandomUser::Files& files)
    {
        user_ = std::make_unique<RandomUser>(*window_, files, setting("AXISCOPE_RANDOM_SEED", 1));
        user_->announce = [this, logs = setting("AXISCOPE_RANDOM_LOG", 0) != 0](const QString& kind,
                                                                                const QString& subject) {
            ++counts_[kind];
            if (logs)
                fmt::print(stderr, "{} {}\n", kind.toStdString(), subject.simplified().toStdString());
        };
    }

    /// Undoing gives the model of a fresh reading, and redoing gives the edited one back.
    void undoAndRedoAll(ModelTab& tab)
    {
        Document& document = tab.document();
        // This also catches up after an update that was cancelled.
        document.bind(ShapeBindings(document.bindings()));
        Pace::settle();
        const std::string edited = contentsOf(document.analysis());
        auto* undo = partOf<QAction>(tab, "undo");
        int steps = 0;
        for (; undo->isEnabled(); ++steps)
            undo->trigger();
        Pace::settle();
        QVERIFY(document.edits().empty());
        // Input shapes are undone too, and only those that the model was opened with remain.
        const Model& model = *document.analysis().model;
        const bool isUntouched = model.save && model.path.parent_path().filename() != "outputs";
        const auto original =
            analyse(isUntouched ? openModel(model.path, toolbox().formats, model.options) : document.analysis().model,
                    document.bindings(), toolbox().dialects);
        COMPARE_TEXT(contentsOf(document.analysis()), contentsOf(*original));
        undone_ += steps;
        if (edited != contentsOf(*original))
            restoredFormats_.insert(model.format.name);
        for (; steps > 0; --steps)
            trigger(tab, "redo");
        Pace::settle();
        COMPARE_TEXT(contentsOf(document.analysis()), edited);
    }

    void undoAndRedoInAllTabs()
    {
        user_->rest();
        Pace::tick();
        Pace::settle();
        for (ModelTab* tab : partsOf<ModelTab>(*window_)) {
            if (tab->document().isOpen())
                undoAndRedoAll(*tab);
        }
    }

public:
    static void initMain()
    {
        confine();
        // One function takes all the actions, however many are asked for.
        qputenv("QTEST_FUNCTION_TIMEOUT", "86400000");
    }

private Q_SLOTS:
    void init()
    {
        QCoreApplication::setAttribute(Qt::AA_DontUseNativeDialogs);
        window_ = std::make_unique<MainWindow>(toolbox(), toolbox().passes, true);
        window_->resize(1100, 750);
        window_->show();
        counts_.clear();
    }

    void cleanup()
    {
        if (user_)
            user_->rest();
        window_.reset();
        Pace::settle();
        user_.reset();
    }

    void theHandsKeepTheOrderOfAnEventLoop()
    {
        QListWidget list;
        auto* item = new QListWidgetItem("name", &list);
        item->setFlags(item->flags() | Qt::ItemIsEditable);
        list.show();
        list.editItem(item);
        const QPointer<QLineEdit> editor = partOf<QLineEdit>(list);
        const QSignalSpy closings(list.itemDelegate(), &QAbstractItemDelegate::closeEditor);
        QTest::keyClick(editor, Qt::Key_Return);
        list.clear();
        RandomHands(1).click(list.viewport(), {});
        QVERIFY(editor == nullptr);
        QCOMPARE(closings.count(), 1);
    }

    void undoingRandomActionsRestoresTheModel()
    {
        constexpr int usualCount = 10'000;
        constexpr int actionsBetweenChecks = 250;
        const Pace pace(1);
        employUser(copyFiles("kept"));
        const int count = setting("AXISCOPE_RANDOM_ACTIONS", usualCount);
        for (int done = 1; done <= count && !QTest::currentTestFailed(); ++done) {
            user_->act();
            if (done % actionsBetweenChecks == 0 || done == count)
                undoAndRedoInAllTabs();
        }
        // Qt Test would drop these after as many warnings as the offscreen platform gives.
        fmt::print("Steps undone: {}, in {} formats\n", undone_, restoredFormats_.size());
        for (const auto& [kind, times] : counts_)
            fmt::print("{}: {}\n", kind.toStdString(), times);
        if (count < usualCount || QTest::currentTestFailed())
            return;
        // A user who got stuck somewhere would prove nothing.
        QVERIFY(undone_ > 40 && restoredFormats_.size() >= 3);
        for (const char* kind : {"open", "command", "control", "graph", "picture", "drag", "dialog", "file", "resize"})
            QVERIFY2(counts_[kind] > 20, kind);
    }

    void filesMayChangeUnderneath()
    {
        const RandomUser::Files files = copyFiles("rewritten");
        const Pace pace(8);
        employUser(files);
        user_->meddle = [&](RandomHands& hands) {
            const Path path = window_->document().analysis().model->path;
            const Path other = hands.oneOf(files.models);
            if (!is_regular_file(path) || !is_regular_file(other))
                return;
            const std::string bytes = InputFile(other).readAll();
            const int way = hands.below(4);
            user_->announce("rewrite", QString::number(way) + " " + fromPath(other.filename()));
            if (way == 0)
                writeFile(path, bytes);
            else if (way == 1)
                std::ofstream(path) << bytes;
            else if (way == 2)
                fs::last_write_time(path, fs::file_time_type::clock::now());
            else
                window_->document().save(path);
            if (hands.oneIn(2))
                window_->document().reload();
        };
        for (int done = 0; done < std::max(setting("AXISCOPE_RANDOM_ACTIONS", 0) / 10, 1000); ++done)
            user_->act();
        QVERIFY(counts_["rewrite"] > 0);
    }

    /// Content whose height follows its width could make a scroll bar come and go without end, where it just fits.
    void scrollingPanelsComeToRest()
    {
        const Pace pace(1);
        const Path a = sourcePath("tests/data/pairs/two-mistakes/a.onnx");
        window_->open(sourcePath("tests/data/edits/opset19.onnx"));
        Pace::settle();
        window_->document().run({});
        window_->tab().canvas().goToOrigin(findNode(window_->document().analysis().source, "conv"));
        window_->openComparison({a}, {a.parent_path() / "b.onnx"});
        Pace::settle();
        const QList<QScrollArea*> areas = inAllWindows<QScrollArea>();
        QVERIFY(areas.size() >= 4);
        for (QScrollArea* area : areas) {
            QWidget* parent = area->parentWidget();
            area->setParent(nullptr);
            area->show();
            for (int width = 330; width < 480; width += 50) {
                area->resize(width, 2000);
                Pace::settle();
                const QWidget& content = *area->widget();
                const int fitting = std::max(content.heightForWidth(width), content.minimumSizeHint().height());
                for (int height = fitting - 30; height <= fitting + 6; height += 6) {
                    area->resize(width, std::max(height, 100));
                    QList<QSize> sizes;
                    for (int turn = 0; turn < 8; ++turn) {
                        QCoreApplication::sendPostedEvents(nullptr, QEvent::MetaCall);
                        QCoreApplication::sendPostedEvents(nullptr, QEvent::LayoutRequest);
                        sizes << content.size();
                    }
                    QVERIFY2(sizes.last(4).count(sizes.back()) == 4, content.metaObject()->className());
                }
            }
            area->setParent(parent);
        }
    }
};

QTEST_MAIN(RandomActionsTest)
#include "random_actions_test.moc"
