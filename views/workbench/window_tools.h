#pragma once

#include "views/workbench/figure_files.h"

#include <QWidget>

class QAction;
class QLabel;

namespace axiscope {

class ExportButton;
class WindowPicture;

/// The row of a window's title and buttons: those that slide it, export it, and show the parts around its picture.
class WindowTools : public QWidget {
    Q_OBJECT

public:
    WindowTools(WindowPicture& picture, std::function<Slide()> presentSlide);

    void showWindow(const QString& title, bool hasPicture, bool hasValues);
    /// Only around a large picture are there parts to choose.
    void setLarge(bool isLarge);
    bool prefersNumbers() const;
    /// The ids of those that are chosen: "formula", "arithmetic" and "settings".
    QStringList parts() const;
    /// Other ids are passed over.
    void setParts(const QStringList& ids);
    ExportButton& exportButton() const { return *export_; }

Q_SIGNALS:
    /// The parts, or whether numbers are preferred.
    void changed();

protected:
    void resizeEvent(QResizeEvent* event) override;

private:
    /// A narrow panel has them in two rows.
    void arrange();

    QLabel* title_;
    QAction* numbers_;
    QList<QAction*> parts_;
    QList<QAction*> steps_;
    QWidget* player_;
    QWidget* partButtons_;
    QWidget* numbersButton_;
    ExportButton* export_;
};

} // namespace axiscope
