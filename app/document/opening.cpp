#include "app/document/document.h"
#include "core/formats/open.h"
#include "core/support/text.h"
#include "views/qt_text.h"

namespace axiscope {

void Document::open(const Path& path, const ShapeBindings& bindings, const ReadOptions& options)
{
    open([path, bindings, options, formats = toolbox_.formats](const Progress& progress) {
        return Opening{openModel(path, formats, options, progress), bindings};
    });
}

void Document::open(const Opener& opener)
{
    load(opener, true);
}

void Document::replace(const Opener& opener)
{
    load(opener, !isOpen());
}

void Document::load(const Opener& opener, bool isNewSubject)
{
    const auto read = [opener, toolbox = toolbox_, passes = passes_](const Progress& progress) {
        const Opening opening = opener(progress);
        return std::pair(atSource(basisOf(opening, toolbox, passes, progress)), opening.isSaved);
    };
    opening_->start(read, [this, isNewSubject](const std::pair<Shown, bool>& result) {
        if (isNewSubject) {
            inputs_ = {};
            shapesOfRuns_.clear();
            running_ = false;
            wasSaved_ = false;
        }
        start(result.first, result.second);
        if (isNewSubject)
            Q_EMIT opened();
        else
            Q_EMIT replaced();
    });
}

void Document::reload(UnsavedEdits unsaved)
{
    if (!isOpen() || !analysis().model->hasFile())
        return;
    const Basis wanted{.unedited = shown_.unedited,
                       .bindings = bindings_,
                       .edits = unsaved == UnsavedEdits::Keep ? edits_ : editsInFile_,
                       .pipeline = pipeline_};
    const auto read = [wanted, path = path_, savedEdits = editsInFile_, toolbox = toolbox_](const Progress& progress) {
        const Rereading again = readAgain(wanted, path, savedEdits, toolbox, progress);
        return std::pair(atSource(again.basis), again.dropped);
    };
    opening_->start(read, [this, path = path_, edits = edits_, bindings = bindings_](const auto& result) {
        if (path != path_ || edits != edits_ || bindings != bindings_)
            return reload();
        const auto& [first, dropped] = result;
        const Shown old = shown_;
        start(first, undo_.isClean());
        if (old.cursor != Cursor())
            move([cursor = old.cursor, from = old.history](const History& to, const Cursor&) {
                return carriedOver(cursor, *from, to);
            });
        Q_EMIT reloaded();
        if (!dropped.empty())
            Q_EMIT failed(tr("The file was read again. These changes of yours no longer apply:\n%1")
                              .arg(qt(join(dropped, "\n"))));
    });
}

void Document::start(const Shown& first, bool isSaved)
{
    updating_->cancel();
    recording_->cancel();
    readingShapes_->cancel();
    undo_.clear();
    moves_.clear();
    previewed_.clear();
    edits_ = first.edits;
    path_ = first.analysis->model->path;
    editsInFile_.clear();
    bindings_ = first.bindings;
    pipeline_ = first.pipeline;
    checksWanted_ = false;
    basis_ = first;
    show(first, false);
    offerToUndo(first.edits);
    if (isSaved)
        undo_.setClean();
}

} // namespace axiscope
