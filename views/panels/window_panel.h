#pragma once

#include "core/ir/window_change.h"
#include "core/model/snapshot.h"

#include <QWidget>

#include <set>

class QLabel;
class QPushButton;

namespace axiscope {

class ChannelChooser;
class Job;
class SpellingList;
class WindowPicture;
class WindowSettings;
class WindowTools;
class WindowValues;
struct Slide;
struct SlidingNode;
struct Trace;
struct WindowSubject;

/// Explains the selected node's window or Pad, and signals how the user wants it changed.
class WindowPanel : public QWidget {
    Q_OBJECT

public:
    explicit WindowPanel(QWidget* parent = nullptr);

    /// False if the node has no window.
    bool showNode(const ModelSnapshot& snapshot, NodeId node);
    /// The run whose numbers the cells show. May be null.
    void setTrace(std::shared_ptr<const Trace> trace);
    /// The variables whose shapes the panel must not give away.
    void conceal(std::set<VariableId> variables);
    /// For a class: the picture fills the panel, and only the chosen parts stand under it.
    void setLarge(bool isLarge);
    /// The ids of those parts: "formula", "arithmetic" and "settings". Other ids are passed over.
    void setParts(const QStringList& ids);
    QStringList parts() const;

Q_SIGNALS:
    /// One step to undo, which also ends a preview. `origins` are the nodes of the file that it may belong to.
    void changeChosen(const std::vector<axiscope::NodeId>& origins, const axiscope::WindowChanges& changes);
    /// A border is being dragged. Each preview replaces the one before.
    void changePreviewed(const std::vector<axiscope::NodeId>& origins, const axiscope::WindowChanges& changes);
    void previewCancelled();
    /// `changes` are the present values of the settings changed here since the node was selected, or else its padding.
    void applyToOthersRequested(const std::vector<axiscope::NodeId>& origins, const axiscope::WindowChanges& changes);
    void movePaddingOutRequested(const std::vector<axiscope::NodeId>& origins);
    /// `origins` are those of the window that is to take in the Pad before it, whichever of the two is selected.
    void movePaddingInRequested(const std::vector<axiscope::NodeId>& origins);
    /// A picture was written, or could not be.
    void noticed(const QString& message);
    void failed(const QString& message);

protected:
    void showEvent(QShowEvent* event) override;

private:
    QLayout* buildCommands();
    void connectParts();
    bool concealsInput() const;
    bool concealsOutput() const;
    void refresh(bool isSameNode = true);
    /// The parts that follow a drag.
    void showWindow(const SlidingNode& sliding, bool isSameNode);
    void showFormula(const SlidingNode& sliding);
    bool shows(const char* part) const;
    void showRemarks();
    void showCommands();
    void startJobs();
    void choose(const WindowChanges& changes);
    void applyToOthers();
    Slide slide() const;

    /// The selected node, which may be a layer of the file.
    Node shown_;
    std::shared_ptr<const WindowSubject> subject_;
    /// The subject as it was when a drag began, since the document's previews replace the other.
    std::shared_ptr<const WindowSubject> beforeDrag_;
    /// The place of the file's node that changes go to, if that is another.
    QString origin_;
    std::set<WindowSetting> changedSettings_;
    std::shared_ptr<const Trace> trace_;
    std::shared_ptr<const WindowValues> values_;
    QString valuesNote_;
    std::set<VariableId> concealed_;
    bool isLarge_ = false;

    Job* loading_;
    Job* tracing_;
    QLabel* hint_;
    QWidget* content_;
    ChannelChooser* channels_;
    WindowPicture* picture_;
    WindowTools* tools_;
    /// The settings, and all that follows them.
    QWidget* details_;
    QLabel* remarks_;
    QLabel* caveat_;
    QLabel* problem_;
    QWidget* formulaBox_;
    QLabel* generalFormula_;
    QLabel* formulas_;
    QLabel* largeFormulas_;
    QLabel* formulaNotes_;
    WindowSettings* settings_;
    QPushButton* applyToOthers_ = nullptr;
    QPushButton* moveOut_ = nullptr;
    QPushButton* moveIn_ = nullptr;
    QWidget* fieldBox_;
    QLabel* field_;
    SpellingList* spellings_;
};

} // namespace axiscope
