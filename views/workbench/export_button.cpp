#include "views/workbench/export_button.h"

#include "views/dialogs/dialogs.h"
#include "views/qt_text.h"
#include "views/work/job.h"

#include <QMenu>
#include <QRegularExpression>

namespace axiscope {

ExportButton::ExportButton(std::function<Slide()> presentSlide, QWidget* parent)
    : QToolButton(parent),
      presentSlide_(std::move(presentSlide)),
      writing_(new Job(tr("Writing the window's picture"), this))
{
    setObjectName("exportWindow");
    setText(tr("Export ▾"));
    setToolTip(tr("Save the picture for a slide"));
    auto* menu = new QMenu(this);
    menu->addAction(tr("As &SVG…"), this, [this] { askAndWrite(false); })->setObjectName("exportWindowSvg");
    menu->addAction(tr("As an Animated &GIF…"), this, [this] { askAndWrite(true); })->setObjectName("exportWindowGif");
    setMenu(menu);
    setPopupMode(InstantPopup);
    connect(writing_, &Job::failed, this, &ExportButton::failed);
}

void ExportButton::askAndWrite(bool animated)
{
    const Slide slide = presentSlide_();
    const QString suffix = animated ? "gif" : "svg";
    const QString stem =
        qt(slide.content.window.sliding().node.name).right(60).replace(QRegularExpression("\\W+"), "_");
    auto* dialog = new QFileDialog(window(), tr("Export the Window's Picture"));

    dialog->setAcceptMode(QFileDialog::AcceptSave);
    dialog->setNameFilter(animated ? tr("Animated GIF (*.gif)") : tr("SVG (*.svg)"));
    dialog->setDefaultSuffix(suffix);
    dialog->selectFile((stem.isEmpty() ? "window" : stem) + "." + suffix);
    connect(dialog, &QFileDialog::fileSelected, this, [this, slide, animated](const QString& name) {
        const auto write = [slide, animated, path = toPath(name)](const Progress& progress) {
            if (animated)
                writeGif(slide, path, progress);
            else
                writeSvg(slide, path);
            return path;
        };
        writing_->start(write, [this](const Path& path) { Q_EMIT written(tr("Wrote %1.").arg(fromPath(path))); });
    });
    openDialog(dialog);
}

} // namespace axiscope
