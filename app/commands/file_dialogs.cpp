#include "app/commands/file_dialogs.h"

#include "app/workspace/workspace_commands.h"
#include "views/qt_text.h"

namespace axiscope {

QStringList modelFilters(const Toolbox& toolbox, std::vector<std::string> extensions)
{
    for (const Format& format : toolbox.formats)
        std::ranges::copy(format.allExtensions(), std::back_inserter(extensions));
    return {nameFilter(QFileDialog::tr("Models"), extensions), QFileDialog::tr("All files (*)")};
}

QFileDialog* newFileDialog(QWidget* window, const QString& title, const Path& neighbour)
{
    const bool isBeside = !neighbour.empty() && neighbour.parent_path() != samplesFolder();
    auto* dialog =
        new QFileDialog(window, title, isBeside ? QFileInfo(fromPath(neighbour)).absolutePath() : QDir::currentPath());
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    return dialog;
}

} // namespace axiscope
