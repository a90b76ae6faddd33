#pragma once

#include "views/canvas/scene_style.h"
#include "views/panels/wrapping_delegate.h"

namespace axiscope {

/// Shows a cell that has a `ShapeLabel` under `shapeRole` as the graph's chips. They stand in for its text's last line.
class ShapeDelegate : public WrappingDelegate {
public:
    static constexpr int shapeRole = Qt::UserRole + 100;

    using WrappingDelegate::WrappingDelegate;

    void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override;
    QSize sizeHint(const QStyleOptionViewItem& option, const QModelIndex& index) const override;

private:
    /// For each axis and the note, in rows of this width.
    std::vector<std::pair<ShapeLabel::Axis, QRectF>> chipsOf(const ShapeLabel& label, int width) const;

    mutable SceneStyle style_;
};

} // namespace axiscope
