#include "app/comparison/repaired_model.h"

#include "app/document/document.h"
#include "core/compare/repair/repair.h"
#include "core/compare/report/report.h"
#include "core/support/text.h"

#include <ranges>

namespace axiscope {

std::vector<std::string> describeUnsavedEdits(const std::vector<ListedEdit>& listed, const std::vector<Edit>& edits,
                                              const std::vector<Edit>& editsInFile)
{
    const auto saved = static_cast<size_t>(std::ranges::mismatch(edits, editsInFile).in1 - edits.begin());
    std::vector<std::string> unsaved;
    if (saved < editsInFile.size())
        unsaved.push_back("the undoing of " + counted(editsInFile.size() - saved, "saved edit"));
    for (const ListedEdit& edit : listed) {
        if (*edit.indices.rbegin() >= saved)
            unsaved.push_back(fmt::format("{} ({})", quote(edit.subject), edit.change));
    }
    return unsaved;
}

RepairedModel::RepairedModel(const Toolbox& toolbox, QObject* parent)
    : QObject(parent), document_(new Document(toolbox, {}, this))
{
    connect(document_, &Document::adjusted, this, &RepairedModel::adjusted);
    connect(document_, &Document::opened, this, [this] {
        if (awaited_ && awaited_->model == document_->analysis().model)
            opened_ = std::make_shared<const Opening>(*std::exchange(awaited_, std::nullopt));
    });
    connect(document_, &Document::failed, this, [this](const QString& message) {
        if (std::exchange(awaited_, std::nullopt))
            Q_EMIT lost(message);
    });
    connect(document_, &Document::idle, this, [this] {
        if (std::exchange(awaited_, std::nullopt))
            Q_EMIT lost(tr("Opening it was cancelled."));
    });
}

void RepairedModel::open(const Opening& opening, const std::vector<Edit>& editsInFile)
{
    close();
    awaited_ = opening;
    editsInFile_ = editsInFile;
    document_->open([opening](const Progress&) { return opening; });
}

void RepairedModel::close()
{
    awaited_.reset();
    opened_ = nullptr;
    repairs_.clear();
    rewritings_.clear();
}

bool RepairedModel::isOpening() const
{
    return awaited_.has_value();
}

bool RepairedModel::isSettled() const
{
    return isOpen() && !document_->isUpdating() && document_->shownEdits() == document_->edits();
}

bool RepairedModel::isModified() const
{
    return isOpen() && (depth() > 0 || document_->edits() != opened_->edits);
}

size_t RepairedModel::depth() const
{
    const auto last = std::ranges::find(rewritings_, document_->analysis().model, &Rewriting::after);
    return last == rewritings_.end() ? 0 : static_cast<size_t>(last - rewritings_.begin()) + 1;
}

RepairedModel::AppliedRepair RepairedModel::recordOf(const compare::Comparison& comparison,
                                                     const compare::Difference& difference)
{
    const std::string others =
        difference.repeats.empty() ? "" : " and " + counted(difference.repeats.size(), "more layer");
    return {
        {difference.nodeB, printable(comparison.nameInB(difference.nodeB)) + others, printable(difference.proposal)},
        fmt::format("{} at {}{}", lowercase(headingOf(difference)), quote(comparison.nameInB(difference.nodeB)),
                    others),
        difference.edits};
}

void RepairedModel::repair(const compare::Comparison& comparison, size_t difference)
{
    repairs_.push_back(recordOf(comparison, comparison.differences.at(difference)));
    document_->editAll(repairs_.back().edits);
}

void RepairedModel::repairAll(const compare::Comparison& comparison)
{
    std::vector<AppliedRepair> made;
    for (const compare::Difference& difference : comparison.differences) {
        if (difference.isRepaired)
            made.push_back(recordOf(comparison, difference));
    }
    if (comparison.repair.isInPlace) {
        // The last repair may bring new ranges for a quantized model with it, which its difference doesn't list. So
        // it gets the edits that no other claims, and the others are asked first.
        if (!made.empty())
            made.back().edits = comparison.repair.edits;
        std::ranges::reverse(made);
        repairs_.insert(repairs_.end(), made.begin(), made.end());
        return document_->editAll(comparison.repair.edits);
    }
    Rewriting rewriting{{document_->analysis().model, document_->bindings(), document_->edits()},
                        comparison.repair.analysis->model,
                        listChanges(listedEdits())};
    describeUnsaved(rewriting.unsaved);
    for (const AppliedRepair& repair : made) {
        rewriting.changes.push_back({.subject = repair.entry.subject, .change = "Repair: " + repair.entry.change});
        rewriting.unsaved.unsavedRepairs.push_back(repair.heading);
    }
    // The new model has other nodes, and its edits are others.
    for (ListedEdit& change : rewriting.changes)
        change = {.subject = change.subject, .change = change.change};
    rewritings_.resize(depth());
    rewritings_.push_back(rewriting);
    replace({rewriting.after});
}

void RepairedModel::replace(const Opening& opening)
{
    document_->replace([opening](const Progress&) { return opening; });
    Q_EMIT adjusted();
}

bool RepairedModel::redoesRewriting() const
{
    return depth() < rewritings_.size() && rewritings_[depth()].before.edits == document_->edits();
}

bool RepairedModel::canUndo() const
{
    return isOpen() && (document_->undoStack().canUndo() || depth() > 0);
}

bool RepairedModel::canRedo() const
{
    return isOpen() && (document_->undoStack().canRedo() || redoesRewriting());
}

void RepairedModel::undo()
{
    document_->undoStack().canUndo() ? document_->undoStack().undo() : replace(rewritings_.at(depth() - 1).before);
}

void RepairedModel::redo()
{
    redoesRewriting() ? replace({rewritings_[depth()].after}) : document_->undoStack().redo();
}

std::vector<ListedEdit> RepairedModel::listedEdits() const
{
    return listEdits(document_->unedited(), document_->sharedAnalysis(), document_->shownEdits());
}

std::vector<RepairedModel::ListedChange> RepairedModel::attributed(const std::vector<ListedEdit>& edits) const
{
    std::vector<ListedChange> changes;
    std::map<const AppliedRepair*, size_t> places;
    for (const ListedEdit& listed : edits) {
        const Edit& last = document_->shownEdits()[*listed.indices.rbegin()];
        const auto latestFirst = repairs_ | std::views::reverse;
        const auto repair = std::ranges::find_if(
            latestFirst, [&](const AppliedRepair& each) { return std::ranges::count(each.edits, last) > 0; });
        if (repair == latestFirst.end()) {
            changes.push_back({listed});
            continue;
        }
        const auto [place, isNew] = places.try_emplace(&*repair, changes.size());
        if (isNew)
            changes.push_back({repair->entry, repair->heading});
        changes[place->second].entry.indices.insert(listed.indices.begin(), listed.indices.end());
    }
    return changes;
}

std::vector<ListedEdit> RepairedModel::listChanges(const std::vector<ListedEdit>& edits) const
{
    std::vector<ListedEdit> list = depth() > 0 ? rewritings_[depth() - 1].changes : std::vector<ListedEdit>();
    for (const auto& [entry, repair] : attributed(edits)) {
        list.push_back(entry);
        list.back().change.insert(0, repair.empty() ? "" : "Repair: ");
    }
    return list;
}

void RepairedModel::describeUnsaved(compare::ComparedFile& file) const
{
    if (depth() > 0) {
        file.unsavedRepairs = rewritings_[depth() - 1].unsaved.unsavedRepairs;
        file.unsavedEdits = rewritings_[depth() - 1].unsaved.unsavedEdits;
    }
    std::vector<ListedEdit> byHand;
    for (const auto& [entry, repair] : attributed(listedEdits()))
        repair.empty() ? byHand.push_back(entry) : file.unsavedRepairs.push_back(repair);
    std::ranges::move(
        describeUnsavedEdits(byHand, document_->shownEdits(), depth() > 0 ? std::vector<Edit>() : editsInFile_),
        std::back_inserter(file.unsavedEdits));
}

WriteQueue::Writer RepairedModel::writerTo(const Path& path, const NamedTensors& inputs) const
{
    const bool isInPlace = depth() == 0;
    const bool holdsBindings = !isInPlace && !opened_->bindings.empty();
    return [=, model = document_->analysis().model, edits = document_->edits(),
            toolbox = document_->toolbox()](const Progress& progress) {
        // The shapes that were chosen for the comparison are not the file's.
        const auto analysis =
            withEdits(analyse(model, {}, toolbox.dialects, progress), edits, toolbox.dialects, progress);
        std::vector<std::string> notices =
            compare::saveRepair({analysis, isInPlace, false, inputs}, toolbox, path, progress);
        if (holdsBindings)
            notices.emplace_back("It has the input shapes and values that were chosen for this comparison.");
        return notices;
    };
}

} // namespace axiscope
