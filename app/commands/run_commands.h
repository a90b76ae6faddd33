#pragma once

#include <QObject>

class QAction;
class QMenu;

namespace axiscope {

class Banner;
class CommandList;
class Panels;
class ShownModel;
struct InputChoice;

/// Running the model and choosing its inputs, and what is said about a run.
class RunCommands : public QObject {
    Q_OBJECT

public:
    RunCommands(ShownModel& shown, Panels& panels, Banner& banner, QWidget* window);

    /// Returns the command Run.
    QAction* addActions(CommandList& commands, QMenu* menu);
    void askForInputs(const InputChoice& proposed);
    void askForShapes();

private:
    void run(const InputChoice& choice);
    void showTrace();

    ShownModel& shown_;
    Panels& panels_;
    Banner& banner_;
    QWidget* window_;
    /// The next trace is one that the user asked for, not one that follows a step or an edit.
    bool awaitsRun_ = false;
    /// What the banner last said about a run, so that a better run can take it back.
    QString message_;
};

} // namespace axiscope
