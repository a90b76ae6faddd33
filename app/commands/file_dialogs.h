#pragma once

#include "core/model/toolbox.h"

#include <QFileDialog>

namespace axiscope {

/// For a dialog that opens a model, or a file with one of the further `extensions`.
QStringList modelFilters(const Toolbox& toolbox, std::vector<std::string> extensions = {});
/// It starts in the folder of `neighbour`, unless that is empty or a sample, and deletes itself on closing.
QFileDialog* newFileDialog(QWidget* window, const QString& title, const Path& neighbour);

} // namespace axiscope
