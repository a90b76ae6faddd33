#include "app/comparison/comparison_document.h"

#include "app/comparison/repaired_model.h"
#include "app/document/document.h"
#include "core/compare/dump.h"
#include "core/compare/repair/repair.h"

namespace axiscope {

ComparisonDocument::ComparisonDocument(const Toolbox& toolbox, QObject* parent)
    : QObject(parent),
      toolbox_(toolbox),
      slots_{new ComparisonSlot(toolbox, this), new ComparisonSlot(toolbox, this)},
      b_(new RepairedModel(toolbox, this)),
      analysing_(new Job(tr("Opening"), this)),
      comparing_(new Job(tr("Comparing"), this))
{
    for (ComparisonSlot* slot : slots_) {
        connect(slot, &ComparisonSlot::contentChanged, this, [this, slot] { takeContent(slot); });
        connect(slot, &ComparisonSlot::sourceChanged, this, &ComparisonDocument::readWhatHasChanged);
        connect(slot, &ComparisonSlot::failed, this, &ComparisonDocument::failed);
    }
    connect(analysing_, &Job::failed, this, [this](const QString& message) { slots_[A]->refuse(message); });
    connect(b_, &RepairedModel::lost, this, [this](const QString& message) { slots_[B]->refuse(message); });
    connect(comparing_, &Job::failed, this, &ComparisonDocument::failed);
    connect(comparing_, &Job::ended, this, &ComparisonDocument::changed);
    connect(analysing_, &Job::ended, this, &ComparisonDocument::compareIfDue);
    const Document* document = &b_->document();
    connect(b_, &RepairedModel::adjusted, this, &ComparisonDocument::compareIfDue);
    connect(document, &Document::idle, this, &ComparisonDocument::compareIfDue);
    connect(document, &Document::replaced, this, &ComparisonDocument::forgetComparison);
}

bool ComparisonDocument::isReady(size_t side) const
{
    return side == A ? a() != nullptr || dump() != nullptr : b_->isOpen();
}

bool ComparisonDocument::isOpening(size_t side) const
{
    return slot(side).isReading() || (side == A ? analysing_->isRunning() : b_->isOpening());
}

bool ComparisonDocument::isComparing() const
{
    const bool awaitsEdit = b_->document().isUpdating() || b_->document().isPreviewing();
    return comparing_->isRunning() || (isReady(A) && isReady(B) && awaitsEdit);
}

FilesInUse ComparisonDocument::filesInUse() const
{
    FilesInUse files{{}, {request_.samples}};
    for (const ComparisonSlot* slot : slots_) {
        const std::shared_ptr<const Model>& model = slot->content().opening.model;
        if (model != nullptr)
            files.models.push_back(model);
        if (model == nullptr || model->path != slot->source().path)
            files.others.push_back(slot->source().path);
    }
    for (const auto& [input, file] : request_.inputs.files)
        files.others.push_back(file);
    return files;
}

void ComparisonDocument::fill(size_t side, const SlotSource& source)
{
    // Pairs and inputs are given by the models' names.
    request_.pairs.clear();
    if (side == A)
        request_.inputs.files.clear();
    slots_.at(side)->hold(source);
}

void ComparisonDocument::swap()
{
    request_.pairs.clear();
    request_.inputs.files.clear();
    std::swap(slots_[A], slots_[B]);
    forgetComparison();
    takeA();
    takeB();
    readWhatHasChanged();
}

void ComparisonDocument::readAgain()
{
    for (ComparisonSlot* slot : std::array(slots_))
        slot->read();
}

void ComparisonDocument::adoptSaved(const Path& path)
{
    const SlotSource& old = slot(B).source();
    slots_[B]->hold({path, old.bindings, path.extension() == old.path.extension() ? old.reading : ReadOptions()});
}

void ComparisonDocument::setWatched(bool isWatched)
{
    isWatched_ = isWatched;
    readWhatHasChanged();
}

void ComparisonDocument::setRequest(const ComparisonRequest& request)
{
    request_ = request;
    tried_ = {};
    compareIfDue();
}

void ComparisonDocument::takeContent(ComparisonSlot* slot)
{
    if (slot == slots_[B] && slot->content().dump != nullptr)
        return dump() == nullptr ? swap()
                                 : slot->refuse(tr("Both are dumped tensors. One of the two has to be a model."));
    forgetComparison();
    slot == slots_[A] ? takeA() : takeB();
    if (hasOldFixedInputs() && !b_->isModified())
        takeB();
    compareIfDue();
}

void ComparisonDocument::takeA()
{
    analysing_->cancel();
    a_ = {};
    const auto work = [content = slot(A).content(), dialects = toolbox_.dialects](const Progress& progress) {
        const Opening& opening = content.opening;
        return inFile(utf8(opening.model->path), [&]() -> Original {
            const auto unedited = analyse(opening.model, opening.bindings, dialects, progress);
            const auto edited =
                opening.edits.empty() ? unedited : compare::edited(*unedited, opening.edits, dialects, progress);
            return {edited, describeUnsavedEdits(listEdits(unedited, edited, opening.edits), opening.edits,
                                                 content.editsInFile)};
        });
    };
    if (slot(A).content().opening.model != nullptr)
        analysing_->start(work, [this](const Original& original) { a_ = original; });
}

void ComparisonDocument::takeB()
{
    fixedInputs_ = slot(A).source().bindings.values;
    Opening opening = slot(B).content().opening;
    if (opening.model == nullptr)
        return b_->close();
    // An input that is fixed in A is fixed in B too.
    opening.bindings.values.merge(valuesFor(opening.model->graph, slot(A).source().bindings).values);
    b_->open(opening, slot(B).content().editsInFile);
}

void ComparisonDocument::forgetComparison()
{
    comparing_->cancel();
    tried_ = {};
    if (std::exchange(comparison_, nullptr) != nullptr)
        Q_EMIT comparisonChanged();
}

void ComparisonDocument::readWhatHasChanged()
{
    if (isWatched_ && slot(A).isOutOfDate())
        slots_[A]->read();
    if (isWatched_ && slot(B).isOutOfDate() && !b_->isModified())
        slots_[B]->read();
    Q_EMIT changed();
}

ComparisonDocument::StateOfB ComparisonDocument::stateOfB() const
{
    return {b_->document().analysis().model, b_->document().edits()};
}

void ComparisonDocument::compareIfDue()
{
    // Undoing the last change leaves nothing to lose.
    if (isWatched_ && b_->isSettled() && (slot(B).isOutOfDate() || hasOldFixedInputs()) && !b_->isModified())
        return slots_[B]->read();
    if (isReady(A) && isReady(B) && !hasOldFixedInputs() && tried_ != stateOfB()) {
        comparing_->cancel();
        tried_ = b_->isSettled() ? stateOfB() : StateOfB();
        hasArrived_ = false;
        const auto work = [a = a(), dump = dump(), unedited = b_->document().unedited(), edits = tried_.edits,
                           request = request_, dialects = toolbox_.dialects](const Progress& progress) {
            const auto b = edits.empty() ? unedited : compare::edited(*unedited, edits, dialects, progress);
            return std::make_shared<const compare::Comparison>(
                dump ? compare::compareWithDump(*dump, b, dialects, request.load(b), progress)
                     : compare::compareModels(a, b, dialects, request.load(a), progress));
        };
        if (b_->isSettled())
            comparing_->start(work, [this](const std::shared_ptr<const compare::Comparison>& result) {
                comparison_ = result;
                hasArrived_ = true;
                Q_EMIT comparisonChanged();
            });
    }
    Q_EMIT changed();
}

bool ComparisonDocument::hasOldFixedInputs() const
{
    return fixedInputs_ != slot(A).source().bindings.values;
}

bool ComparisonDocument::hasVerdict() const
{
    return !hasOldFixedInputs() && comparison_ != nullptr && hasArrived_ && b_->isSettled() && tried_ == stateOfB();
}

compare::Comparison ComparisonDocument::verdict() const
{
    compare::Comparison comparison = *comparison_;
    for (const auto& [file, side] : {std::pair(&comparison.fileA, A), {&comparison.fileB, B}})
        *file = {.path = slot(side).source().path,
                 .hasChangedOnDisk = slot(side).hasChangedOnDisk(),
                 .hasChangedInTab = slot(side).hasChangedInTab()};
    comparison.fileA.unsavedEdits = a_.unsavedEdits;
    b_->describeUnsaved(comparison.fileB);
    return comparison;
}

} // namespace axiscope
