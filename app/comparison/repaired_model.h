#pragma once

#include "app/document/basis.h"
#include "app/document/write_queue.h"
#include "core/compare/comparison.h"
#include "core/model/edit_list.h"

#include <QObject>

namespace axiscope {

class Document;

/// The B of a comparison: a document whose edits are the user's own and the repairs that were applied. A repair that
/// the format can't take in place *rewrites* the model, which replaces the document's. One history covers all.
class RepairedModel : public QObject {
    Q_OBJECT

public:
    RepairedModel(const Toolbox& toolbox, QObject* parent);

    Document& document() const { return *document_; }
    /// The file has `editsInFile`, although the opening's model doesn't.
    void open(const Opening& opening, const std::vector<Edit>& editsInFile);
    /// Forgets the model and all changes. The document still shows them, until the next model is open.
    void close();
    bool isOpen() const { return opened_ != nullptr; }
    bool isOpening() const;
    /// The document's analysis has all the edits, and no preview.
    bool isSettled() const;
    /// It has changes that were made here, and exist nowhere else.
    bool isModified() const;

    void repair(const compare::Comparison& comparison, size_t difference);
    void repairAll(const compare::Comparison& comparison);
    bool canUndo() const;
    bool canRedo() const;
    void undo();
    void redo();

    /// The document's edits with one entry for each repair, after the changes that a rewriting has taken in.
    std::vector<ListedEdit> listChanges(const std::vector<ListedEdit>& edits) const;
    /// Adds the changes that the file lacks.
    void describeUnsaved(compare::ComparedFile& file) const;
    /// For another thread: saves the model with its changes, reads the file back and runs it.
    WriteQueue::Writer writerTo(const Path& path, const NamedTensors& inputs) const;

Q_SIGNALS:
    /// A change was asked for, which the document shows later.
    void adjusted();
    /// Opening has failed or was cancelled.
    void lost(const QString& problem);

private:
    struct AppliedRepair {
        ListedEdit entry;
        std::string heading;
        std::vector<Edit> edits;
    };
    struct ListedChange {
        ListedEdit entry;
        /// Empty for an edit by hand.
        std::string repair;
    };
    struct Rewriting {
        Opening before;
        std::shared_ptr<const Model> after;
        /// All that `after` has taken in, and those of them that the file lacks.
        std::vector<ListedEdit> changes;
        compare::ComparedFile unsaved;
    };

    static AppliedRepair recordOf(const compare::Comparison& comparison, const compare::Difference& difference);
    std::vector<ListedChange> attributed(const std::vector<ListedEdit>& edits) const;
    std::vector<ListedEdit> listedEdits() const;
    /// How many rewritings the document's model has been through.
    size_t depth() const;
    bool redoesRewriting() const;
    void replace(const Opening& opening);

    Document* document_;
    /// What `open` was given, until the document has it.
    std::optional<Opening> awaited_;
    std::shared_ptr<const Opening> opened_;
    std::vector<Edit> editsInFile_;
    /// Also those that were undone, since they may be made again.
    std::vector<AppliedRepair> repairs_;
    std::vector<Rewriting> rewritings_;
};

/// For a verdict: each of the `edits` that the file lacks, in a few words. `listed` is their list.
std::vector<std::string> describeUnsavedEdits(const std::vector<ListedEdit>& listed, const std::vector<Edit>& edits,
                                              const std::vector<Edit>& editsInFile);

} // namespace axiscope
