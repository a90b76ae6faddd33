#include "views/panels/text_panel.h"

#include "core/formats/axir/axir.h"
#include "views/qt_text.h"
#include "views/theme.h"
#include "views/work/job.h"

#include <QScrollBar>

namespace axiscope {

TextPanel::TextPanel(QWidget* parent) : QPlainTextEdit(parent), printing_(new Job(tr("Printing"), this))
{
    connect(printing_, &Job::failed, this, &TextPanel::failed);
    setReadOnly(true);
    setLineWrapMode(NoWrap);
    setFont(Theme::codeFont(12));
    setAccessibleName(tr("IR text"));
}

void TextPanel::showSnapshot(const ModelSnapshot& snapshot)
{
    waiting_ = snapshot;
    if (!isVisible() || snapshot.isEmpty())
        return;
    const auto print = [shown = std::exchange(waiting_, {})](const Progress& progress) {
        // Filling the widget with more would hold up the window.
        constexpr size_t longestShown = 400'000;
        const std::string text = axir::print(shown.graph(), {false, &shown.axes()}, progress);
        return text.size() <= longestShown ? qt(text)
                                           : qt(text.substr(0, text.rfind('\n', longestShown))) +
                                                 tr("\n# Export the textual IR to read the rest.");
    };
    printing_->start(print, [this](const QString& text) {
        const int scrolled = verticalScrollBar()->value();
        setPlainText(text);
        verticalScrollBar()->setValue(scrolled);
    });
}

void TextPanel::showEvent(QShowEvent* event)
{
    QPlainTextEdit::showEvent(event);
    showSnapshot(ModelSnapshot(waiting_));
}

} // namespace axiscope
