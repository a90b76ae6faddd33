#include "app/document/document.h"
#include "app/document/write_queue.h"
#include "core/model/rewriting.h"
#include "core/model/saving.h"
#include "core/support/text.h"
#include "views/qt_text.h"

namespace axiscope {
namespace {

/// The model with these edits, and without the bound shapes.
std::shared_ptr<const Analysis> asSaved(const Basis& basis, const std::vector<Edit>& edits, const Dialects& dialects,
                                        const Progress& progress)
{
    if (!basis.bindings.empty())
        return withEdits(analyse(basis.unedited->model, {}, dialects, progress), edits, dialects, progress);
    return basis.edits == edits ? basis.analysis : withEdits(basis.unedited, edits, dialects, progress);
}

WriteQueue::Writer writerOf(const Basis& basis, const std::vector<Edit>& edits, const Toolbox& toolbox,
                            const Path& path)
{
    return [=](const Progress& progress) {
        return saveOrExport(*asSaved(basis, edits, toolbox.dialects, progress), toolbox, {}, path, progress);
    };
}

} // namespace

void Document::write(const Path& path, const std::function<std::vector<std::string>(const Progress&)>& writer,
                     const std::function<void()>& done)
{
    writes_->add(writer, [this, path, done](const std::vector<std::string>& notices) {
        done();
        Q_EMIT written((tr("Wrote %1.").arg(fromPath(path)) + "\n" + qt(join(notices, "\n"))).trimmed());
    });
}

bool Document::isWriting() const
{
    return writes_->isBusy();
}

void Document::findNewErrors(const std::function<void(const std::vector<std::string>&)>& found)
{
    const auto search = [basis = basis_, edits = edits_, inFile = editsInFile_,
                         dialects = toolbox_.dialects](const Progress& progress) {
        return newErrors(*asSaved(basis, inFile, dialects, progress), *asSaved(basis, edits, dialects, progress));
    };
    writes_->add(search, found);
}

void Document::saveCopy(const Path& path)
{
    write(path, writerOf(basis_, edits_, toolbox_, path));
}

void Document::save(const Path& path)
{
    const auto writer = [save = writerOf(basis_, edits_, toolbox_, path), own = path_](const Progress& progress) {
        const RewrittenFiles savedBefore({own});
        return save(progress);
    };
    write(path, writer, [this, model = analysis().model, path, edits = edits_] {
        if (model != analysis().model)
            return;
        path_ = path;
        wasSaved_ = true;
        editsInFile_ = edits;
        if (edits == edits_)
            undo_.setClean();
        else // The file no longer holds the state that was saved before.
            undo_.resetClean();
        Q_EMIT saved();
    });
}

} // namespace axiscope
