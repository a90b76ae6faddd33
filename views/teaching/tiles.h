#pragma once

#include <QString>

class QPushButton;
class QWidget;

// The large buttons that start something, on the welcome page and beside a lesson.
namespace axiscope {

QPushButton* newTile(const QString& name, const QString& title, const QString& detail, QWidget* picture = nullptr);
/// `lesson` is an index into `lessons`.
QPushButton* newLessonTile(size_t lesson);
QPushButton* newPlaygroundTile();

} // namespace axiscope
