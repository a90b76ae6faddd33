#pragma once

#include "views/theme.h"

#include <QProxyStyle>

namespace axiscope {

/// Fusion, with buttons and fields as flat as the graph's cards. A style sheet could do that only with pictures for
/// the arrows and ticks.
class FlatStyle : public QProxyStyle {
public:
    explicit FlatStyle(const Theme& theme) : QProxyStyle("Fusion"), theme_(theme) {}

    void drawPrimitive(PrimitiveElement element, const QStyleOption* option, QPainter* painter,
                       const QWidget* widget) const override;
    void drawComplexControl(ComplexControl control, const QStyleOptionComplex* option, QPainter* painter,
                            const QWidget* widget) const override;
    QSize sizeFromContents(ContentsType type, const QStyleOption* option, const QSize& size,
                           const QWidget* widget) const override;
    int styleHint(StyleHint hint, const QStyleOption* option, const QWidget* widget,
                  QStyleHintReturn* result) const override;

private:
    void drawBox(QPainter& painter, const QStyleOption& option, const QColor& fill) const;
    void drawButton(QPainter& painter, const QStyleOption& option) const;
    void drawTick(QPainter& painter, const QStyleOption& option) const;
    void drawArrow(QPainter& painter, const QPointF& middle, bool pointsUp, bool isEnabled) const;

    Theme theme_;
};

} // namespace axiscope
