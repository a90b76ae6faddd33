#pragma once

#include "views/panels/shape_delegate.h"

namespace axiscope {

/// A row across the whole list: its text, figures with bars at the right, and a grey line below.
struct WideRow {
    struct Figure {
        QString text;
        /// The length of its bar, from 0 to 1.
        std::optional<double> bar;
    };
    /// Without any, the text wraps.
    std::vector<Figure> figures;
    QString note;
};

/// Also shows the rows whose first cell has a `WideRow` under `wideRole`.
class DetailsDelegate : public ShapeDelegate {
public:
    static constexpr int wideRole = shapeRole + 1;

    using ShapeDelegate::ShapeDelegate;

    void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override;
    QSize sizeHint(const QStyleOptionViewItem& option, const QModelIndex& index) const override;
};

} // namespace axiscope
