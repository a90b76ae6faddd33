#pragma once

#include "app/commands/command_list.h"
#include "core/compare/repair/repair.h"
#include "views/compare/request.h"
#include "views/files_in_use.h"

#include <QMainWindow>
#include <QUndoStack>

class QLabel;
class QTabWidget;

namespace axiscope {

class ActivityBar;
class Banner;
class DifferencesPanel;
class FileWatch;
class GraphPair;
class Job;
class NoisePanel;
class PictureView;

/// Two models side by side, with their differences and the repairs that the user applies to the second.
class ComparisonWindow : public QMainWindow, public FileUser {
    Q_OBJECT

public:
    /// `a` is taken to be right. Either path may be a dump of tensors. The bindings and options are A's, but
    /// B's inputs get the same fixed values.
    ComparisonWindow(const Toolbox& toolbox, const Path& a, const Path& b, const ShapeBindings& bindings = {},
                     const ReadOptions& reading = {}, QWidget* parent = nullptr);

    ~ComparisonWindow() override;

    /// All background work has ended, well or not.
    bool isDrawn() const;
    /// Null until the first has ended.
    const std::shared_ptr<const compare::Comparison>& comparison() const { return comparison_; }
    FilesInUse filesInUse() const override;

    void setRequest(const ComparisonRequest& request);
    /// From then on, B is the saved file, unless `then` has something else to do.
    void saveModel(const Path& path, const std::function<void()>& then = {});
    void saveReport(const Path& path);
    void saveWitness(const Path& path);

Q_SIGNALS:
    /// The window shows the message too.
    void failed(const QString& message);

protected:
    void closeEvent(QCloseEvent* event) override;
    void changeEvent(QEvent* event) override;

private:
    class RepairCommand;

    /// B with the repairs so far, and what they are called.
    struct RepairedModel : compare::Repair {
        std::vector<std::string> repairs;
    };

    void buildWidgets();
    void buildActions();
    /// Drops the repairs. The `notice` is shown with the verdict.
    void readFiles(const QString& notice = {});
    void setModelB(const RepairedModel& state);
    void startComparing();
    void showComparison();
    /// For while there is no verdict.
    void showStatus(const QString& text);
    void showVerdict();
    /// The comparison, with what the window knows about its files.
    compare::Comparison withFiles() const;
    void showPlot(NodeId selectedInB);
    void repair(size_t difference);
    void repairAll();
    bool hasUnsavedRepairs() const { return undo_.canUndo() && !undo_.isClean(); }
    /// Calls `proceed` at once if no repair is unsaved; else once the user has saved or discarded them.
    void whenSafeToLeave(const std::function<void()>& proceed);
    /// Proposes B's name with this ending.
    void askForPath(const QString& title, const std::string& ending, const std::function<void(const Path&)>& chosen);
    void saveBy(const Path& path, const std::function<void()>& write);
    void askAndSaveModel(const std::function<void()>& then);
    void updateActions();

    Toolbox toolbox_;
    /// As they were given, so a dump may be the second.
    std::array<Path, 2> paths_;
    std::array<FileWatch*, 2> watches_{};
    std::array<bool, 2> haveChanged_{};
    /// Which of them is B.
    size_t placeOfB_ = 1;
    ShapeBindings bindings_;
    ReadOptions reading_;
    std::shared_ptr<const Analysis> a_;
    std::shared_ptr<const NamedTensors> dump_;
    RepairedModel b_;
    ComparisonRequest request_;
    std::shared_ptr<const compare::Comparison> comparison_;
    /// `comparison_` is about the present models and request.
    bool hasVerdict_ = false;
    QUndoStack undo_;

    Job* opening_;
    Job* comparing_;
    Job* saving_;
    ActivityBar* activity_ = nullptr;
    Banner* banner_ = nullptr;
    QLabel* verdict_ = nullptr;
    QLabel* provisos_ = nullptr;
    QLabel* legend_ = nullptr;
    GraphPair* graphs_ = nullptr;
    DifferencesPanel* differences_ = nullptr;
    QTabWidget* figures_ = nullptr;
    PictureView* plot_ = nullptr;
    NoisePanel* noise_ = nullptr;
    CommandList commands_{[this] { return b_.analysis != nullptr; }};
};

} // namespace axiscope
