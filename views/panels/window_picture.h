#pragma once

#include "core/ir/operator.h"

#include <QWidget>

namespace axiscope {

/// Draws the cells that a window slides over, with their padding, and one position of the window, which follows the
/// mouse. Of more than two axes it shows the last two; long axes lose their middle.
class WindowPicture : public QWidget {
    Q_OBJECT

public:
    explicit WindowPicture(QWidget* parent = nullptr);

    /// `paddingMark` is written in the padding's cells.
    void setWindow(const PlacedWindow& placed, const QString& paddingMark);
    /// What the picture shows, in a sentence.
    QString caption() const;

    bool hasHeightForWidth() const override { return true; }
    int heightForWidth(int width) const override;

Q_SIGNALS:
    void captionChanged();

protected:
    void paintEvent(QPaintEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;

private:
    enum class Cell : uint8_t { Read, Unread, Padding, Overhang, Gap };

    /// One axis of the picture.
    struct Strip {
        ResolvedAxis axis;
        /// For each column or row, the position in the input; empty for the gap.
        std::vector<std::optional<int64_t>> positions;
        /// The output cell whose window is shown.
        int64_t shown = 0;

        Strip() : Strip(ResolvedAxis{{}, 1, 1, 0}) {}
        explicit Strip(const ResolvedAxis& resolved);
        Cell cellAt(size_t index) const;
        bool isTap(size_t index) const;
        bool isUnderWindow(size_t index) const;
    };

    double cellSize(int width) const;
    QPointF corner() const;

    /// Rows, then columns.
    std::array<Strip, 2> strips_;
    size_t rank_ = 0;
    bool transposed_ = false;
    bool isExample_ = false;
    QString paddingMark_;
};

} // namespace axiscope
