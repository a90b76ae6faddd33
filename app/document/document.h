#pragma once

#include "app/document/exporter.h"
#include "core/edits/edit_text.h"
#include "core/model/cursor.h"
#include "core/model/snapshot.h"
#include "core/run/step_check.h"
#include "core/run/trace.h"
#include "views/work/input_files.h"
#include "views/work/job.h"

#include <QObject>
#include <QUndoStack>

namespace axiscope {

class StepChecks;
class WriteQueue;

/// The open model, the user's edits to it, and the place in its history that is being looked at. Every change is
/// worked out in the background, and what views can read changes only when that is done, all at once.
class Document : public QObject {
    Q_OBJECT

public:
    /// `passes` follow lowering in the history.
    Document(Toolbox toolbox, const std::vector<Pass>& passes, QObject* parent = nullptr);

    /// If it fails, the model that was open stays open.
    void open(const Path& path, const ShapeBindings& bindings = {}, const ReadOptions& options = {});
    /// Runs on another thread, and must own all that it uses.
    using Opener = std::function<Opening(const Progress&)>;
    void open(const Opener& opener);
    /// Shows a new version of the same model, such as the playground's next text. A run is repeated on it, and only
    /// `replaced` is signalled.
    void replace(const Opener& opener);
    enum class UnsavedEdits : uint8_t { Keep, Discard };
    /// Reads the file at `path` again, if there is one. Edits and shapes that no longer apply are dropped, and `failed`
    /// then lists them.
    void reload(UnsavedEdits unsaved = UnsavedEdits::Keep);
    bool isOpen() const { return shown_.analysis != nullptr; }
    /// Whether what is shown may be about to change.
    bool isUpdating() const;

    const Toolbox& toolbox() const { return toolbox_; }
    const Analysis& analysis() const { return *shown_.analysis; }
    const std::shared_ptr<const Analysis>& sharedAnalysis() const { return shown_.analysis; }
    /// With the bound shapes, but without the edits.
    const std::shared_ptr<const Analysis>& unedited() const { return shown_.unedited; }
    const std::shared_ptr<const Pipeline>& pipeline() const { return shown_.pipeline; }
    /// It has a pass for each entry of the pipeline. Null until it is recorded.
    const std::shared_ptr<const History>& history() const { return shown_.history; }
    const ModelSnapshot& snapshot() const { return shown_.snapshot; }
    const Cursor& cursor() const { return shown_.cursor; }
    /// What the step or pass at the cursor did.
    const StepEffect& effect() const { return shown_.effect; }
    const Cost& totalCost() const { return shown_.cost; }
    /// For the steps after lowering, as far as they are known.
    const std::vector<StepCheck>& checks() const;
    /// Checks them anew, however large the model.
    void checkSteps();

    /// Where a move is going. It is a function because the history may have to be recorded first.
    using Move = std::function<Cursor(const History&, const Cursor& from)>;
    void move(const Move& move);
    /// To the end of the pipeline's entry with this id.
    void moveToPass(size_t id);
    /// The passes run again, and the cursor keeps its place in its pass.
    void changePipeline(const std::function<void(Pipeline&)>& change);
    void restorePipeline();
    /// Those that are switched on at first.
    const std::vector<Pass>& usualPasses() const { return passes_; }

    /// An edit that can't be read or made is reported.
    void edit(const EditText& text) { editAsTyped({text}); }
    void editAsTyped(const std::vector<EditText>& texts);
    /// One step to undo, made whole or not at all. It ends a preview.
    void editAll(const std::vector<Edit>& edits);
    /// One step to undo, after which these are all the edits.
    void setEdits(const std::vector<Edit>& edits, const QString& title);
    /// The edits that were asked for, whether or not they are shown yet.
    const std::vector<Edit>& edits() const { return edits_; }
    /// Those that `analysis` has.
    const std::vector<Edit>& shownEdits() const { return shown_.edits; }
    /// Shows the model with further edits, but doesn't run it. Without any, the preview ends.
    void preview(const std::vector<Edit>& edits);
    bool isPreviewing() const { return !previewed_.empty(); }
    QUndoStack& undoStack() { return undo_; }
    const ShapeBindings& bindings() const { return bindings_; }
    /// One step to undo. It leaves nothing unsaved, since bindings never go into the model's file.
    void bind(const ShapeBindings& bindings);

    /// From then on, every snapshot that is shown is run on these inputs. An input without a rank is first bound to
    /// the shape of its tensor.
    void run(const InputChoice& inputs);
    const InputChoice& inputChoice() const { return inputs_; }
    const std::shared_ptr<const Trace>& trace() const { return trace_; }

    /// In the model's own format, with the edits but without the bound shapes. The document is then about that file.
    void save(const Path& path);
    /// The same, but the document stays about the file that it was, and its edits count as unsaved.
    void saveCopy(const Path& path);
    /// Finds the errors that saving would bring into the file, each in a line that names its node.
    void findNewErrors(const std::function<void(const std::vector<std::string>&)>& found);
    /// The file that was last read or saved.
    const Path& path() const { return path_; }
    /// Whether the user has saved to `path`, and no other program has written there since.
    bool wasSaved() const { return wasSaved_; }
    void forgetSaving() { wasSaved_ = false; }
    /// The edits that have been saved to `path` since the model was read.
    const std::vector<Edit>& editsInFile() const { return editsInFile_; }
    bool hasEditsNotInFile() const { return edits_ != editsInFile_; }
    /// For what is shown now.
    Exporter exporter() const { return {shown_, shown_.cursor, toolbox_}; }
    /// For anything that writes a file and returns notices. Files are written in the sequence of the calls.
    void write(
        const Path& path, const std::function<std::vector<std::string>(const Progress&)>& writer,
        const std::function<void()>& done = [] {});
    bool isWriting() const;

Q_SIGNALS:
    /// A job has ended, and `isUpdating` is false.
    void idle();
    void opened();
    void reloaded();
    void replaced();
    /// `path` may be another now.
    void saved();
    /// `edits` or `bindings` have changed; what is shown follows later.
    void adjusted();
    void historyChanged();
    /// `moved` tells a step from an edit.
    void snapshotChanged(bool moved);
    void checksChanged();
    void traceChanged();
    void written(const QString& message);
    void noticed(const QString& message);
    void failed(const QString& message);

private:
    struct Shown : Basis {
        Cursor cursor;
        ModelSnapshot snapshot;
        StepEffect effect;
        Cost cost;
    };
    class BindCommand;
    class EditCommand;

    Job* addJob(const QString& title);
    /// The edits, with those that are being previewed.
    std::vector<Edit> wantedEdits() const;
    /// A step for each of the edits that a model was opened with.
    void offerToUndo(const std::vector<Edit>& made);
    void adopt(std::vector<Edit> edits);
    void withdrawEdits();
    // In opening.cpp.
    void load(const Opener& opener, bool isNewSubject);
    void start(const Shown& first, bool isSaved);
    // In updating.cpp.
    static Shown atSource(const Basis& basis);
    void forgetRequests();
    bool needsHistory() const;
    /// Takes the next of the steps by which `basis_` and then `shown_` catch up with the user.
    void update();
    void analyseInBackground();
    void snapshotInBackground();
    void show(const Shown& next, bool moved);
    void recordInBackground();
    void checkIfDue();
    void runInBackground();

    Toolbox toolbox_;
    std::vector<Pass> passes_;
    Basis basis_;
    Shown shown_;
    // What the user has asked for, which `shown_` catches up with.
    std::vector<Edit> edits_;
    std::vector<Edit> previewed_;
    /// What was shown when the preview began.
    std::shared_ptr<const Analysis> unpreviewed_;
    ShapeBindings bindings_;
    std::shared_ptr<const Pipeline> pipeline_;
    std::vector<Move> moves_;

    QUndoStack undo_;
    /// The step that the stack is taking leads from a clean state to another.
    bool staysClean_ = false;
    StepChecks* checks_;
    WriteQueue* writes_;
    bool checksWanted_ = false;
    InputChoice inputs_;
    /// The shapes that runs have bound. Unlike the user's own, the next run may replace them.
    std::map<std::string, Dims> shapesOfRuns_;
    bool running_ = false;
    std::shared_ptr<const Trace> trace_;
    Path path_;
    bool wasSaved_ = false;
    std::vector<Edit> editsInFile_;
    Job* opening_;
    Job* updating_;
    Job* recording_;
    Job* tracing_;
    Job* readingShapes_;
};

} // namespace axiscope
