#pragma once

#include "core/support/files.h"

#include <QWidget>

#include <functional>
#include <optional>

class QTableView;

namespace axiscope {

class Job;

/// The content of a `ReportTable`. Cells are asked for when they are needed, so a row costs nothing until it is seen.
struct TableContent {
    struct Column {
        QString title;
        /// For its tooltip.
        QString meaning;
        /// Its cells are exported as their numbers rather than their texts.
        bool isNumeric = false;
        /// Of the numbers. An export adds it to the title.
        QString unit;
        bool hasBars = false;
        /// What the first click on its title gives.
        Qt::SortOrder firstOrder = Qt::AscendingOrder;
        /// Where a text that is too long is cut.
        Qt::TextElideMode elision = Qt::ElideMiddle;
    };
    enum class Tone : uint8_t { Plain, Muted, Good, Doubtful, Bad };
    struct Cell {
        QString text;
        /// What it sorts by. Cells without one come last, by their texts.
        std::optional<double> number;
        /// The colour of its bar, or without one, of its text.
        Tone tone = Tone::Plain;
        /// Its length, from 0 to 1.
        std::optional<double> bar;
    };

    std::vector<Column> columns;
    size_t rowCount = 0;
    /// Also runs on other threads, and must own all that it uses.
    std::function<Cell(size_t row, size_t column)> cellAt;

    /// The titles and these rows, as CSV, or with a tab for the clipboard. A text that a spreadsheet would take for a
    /// formula gets an apostrophe in front.
    QString exported(const std::vector<size_t>& rows, QChar separator) const;
};

/// A table that sorts by any column, and can be copied or saved as CSV. Rows are known by their places in the content,
/// however they are sorted.
class ReportTable : public QWidget {
    Q_OBJECT

public:
    /// `title` names it for screen readers, and its file.
    explicit ReportTable(const QString& title, QWidget* parent = nullptr);

    /// It stays sorted by the same column, if there still is one of that title.
    void setContent(TableContent content);
    const TableContent& content() const;
    void sortBy(size_t column);
    /// From top to bottom.
    const std::vector<size_t>& shownRows() const;
    std::optional<size_t> currentRow() const;
    /// Without a signal.
    void setCurrentRow(std::optional<size_t> row);

    /// Copies the selected rows if there are several, and else all.
    void copy();
    void saveCsv(const Path& path);

Q_SIGNALS:
    void rowChosen(size_t row);
    void noticed(const QString& message);
    void failed(const QString& message);

protected:
    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    class Rows;

    void sort(int column, Qt::SortOrder order);
    void fitColumns();
    void askAndSave();

    Rows* rows_;
    QTableView* view_;
    Job* copying_;
    Job* saving_;
    /// The widths that the columns' first cells ask for.
    std::vector<int> widths_;
};

} // namespace axiscope
