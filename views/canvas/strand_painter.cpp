#include "views/canvas/strand_painter.h"

#include <cmath>

namespace axiscope {
namespace {

constexpr double arrowLength = 6;
constexpr double reach = 16;
/// A bend that is wider than this is cut to what is in sight, where it is all but straight.
constexpr double widestWholeBend = 6000;

QPointF pointOf(const layout::Point& point)
{
    return {point.x, point.y};
}

bool isStraightTrunk(const layout::Strand& strand)
{
    const std::vector<layout::Point>& points = strand.points;
    return !strand.to && points.size() == 2 && (points[0].x == points[1].x || points[0].y == points[1].y);
}

class StrandPainter : Brushwork {
public:
    StrandPainter(const Brushwork& work, const QRectF& area, double pixel, bool isLit)
        : Brushwork(work),
          area_(area.adjusted(-reach, -reach, reach, reach)),
          pixel_(pixel),
          isLit_(isLit),
          colour_(isLit ? theme.accent : theme.wire)
    {
    }

    void paint(const layout::Strand& strand)
    {
        const Surface::Stroke stroke{colour_, (isLit_ ? 1.8 : 1.3) + (strand.wires > 1 ? 1.4 : 0)};
        const auto step = [&](double across, double along) { return scene.alongFlow({across, along}); };
        const QPointF tip = pointOf(strand.points.back());
        QPainterPath path;
        if (strand.isDetour)
            return paintDetour(strand.points, stroke);
        if (isStraightTrunk(strand)) {
            path.moveTo(limited(pointOf(strand.points.front()), area_, 0));
            path.lineTo(limited(tip, area_, 0));
            return surface.path(path, {}, stroke);
        }
        for (size_t i = 1; i < strand.points.size(); ++i) {
            const bool isLast = strand.to && i + 1 == strand.points.size();
            addPiece(path, pointOf(strand.points[i - 1]),
                     pointOf(strand.points[i]) - step(0, isLast ? arrowLength : 0));
        }
        if (!path.isEmpty())
            surface.path(path, {}, stroke);
        if (!strand.to || !area_.contains(tip) || !isNew(tip, tip))
            return;
        const double half = strand.wires > 1 ? 4.5 : 3.5;
        QPainterPath arrow(tip);
        arrow.lineTo(tip + step(-half, -arrowLength - 1));
        arrow.lineTo(tip + step(half, -arrowLength - 1));
        surface.path(arrow, colour_, {});
    }

private:
    void paintDetour(const std::vector<layout::Point>& points, const Surface::Stroke& stroke) const
    {
        constexpr double radius = 9;
        const auto towards = [](const QPointF& from, const QPointF& to, double most) {
            const double length = std::max(QLineF(from, to).length(), 1.0);
            return from + (to - from) * std::min(most, length / 2) / length;
        };
        QPainterPath path(pointOf(points.front()));
        for (size_t i = 1; i + 1 < points.size(); ++i) {
            const QPointF corner = pointOf(points[i]);
            path.lineTo(towards(corner, pointOf(points[i - 1]), radius));
            path.quadTo(corner, towards(corner, pointOf(points[i + 1]), radius));
        }
        const QPointF tip = pointOf(points.back());
        const QPointF back = towards(tip, pointOf(points.end()[-2]), 1) - tip;
        const QPointF side(-back.y() * 3.5, back.x() * 3.5);
        path.lineTo(tip + back * 4);
        surface.path(path, {}, stroke);
        QPainterPath arrow(tip);
        arrow.lineTo(tip + back * (arrowLength + 1) + side);
        arrow.lineTo(tip + back * (arrowLength + 1) - side);
        surface.path(arrow, colour_, {});
    }

    /// Thousands of wires may fall on the same pixels.
    bool isNew(const QPointF& from, const QPointF& to)
    {
        const auto rounded = [&](double value) { return std::llround(value / pixel_); };
        return drawn_.insert({rounded(from.x()), rounded(from.y()), rounded(to.x()), rounded(to.y())}).second;
    }

    void addPiece(QPainterPath& path, const QPointF& start, const QPointF& end)
    {
        const QPointF from = scene.alongFlow(start);
        const QPointF to = scene.alongFlow(end);
        const double left = scene.alongFlow(area_.topLeft()).x();
        const double right = scene.alongFlow(area_.bottomRight()).x();
        if (std::abs(to.x() - from.x()) < std::max(widestWholeBend, 2 * (right - left))) {
            if (path.elementCount() == 0 || path.currentPosition() != start)
                path.moveTo(start);
            return extend(path, end);
        }
        const double first = std::clamp(from.x(), left, right);
        const double last = std::clamp(to.x(), left, right);
        // The S-curve's x is a smoothstep of its parameter, which has this inverse.
        const auto pointAt = [&](double share) {
            const double x = std::lerp(first, last, share);
            const double reached = std::clamp((x - from.x()) / (to.x() - from.x()), 0.0, 1.0);
            const double t = 0.5 - std::sin(std::asin(1 - 2 * reached) / 3);
            return scene.alongFlow({x, std::lerp(from.y(), to.y(), 1.5 * t * (1 - t) + t * t * t)});
        };
        if (first == last || !isNew(pointAt(0), pointAt(1)))
            return;
        path.moveTo(pointAt(0));
        for (const double share : {0.02, 0.1, 0.5, 0.9, 0.98, 1.0})
            path.lineTo(pointAt(share));
    }

    QRectF area_;
    double pixel_;
    bool isLit_;
    QColor colour_;
    std::set<std::array<long long, 4>> drawn_;
};

} // namespace

QPointF limited(const QPointF& point, const QRectF& area, double slack)
{
    return {std::clamp(point.x(), area.left() - slack, area.right() + slack),
            std::clamp(point.y(), area.top() - slack, area.bottom() + slack)};
}

void paintStrands(const Brushwork& work, const QRectF& area, double pixel)
{
    const std::vector<size_t> strands = work.scene.strandIndex.within(area);
    for (const bool isLit : {false, true}) {
        StrandPainter painter(work, area, pixel, isLit);
        for (const size_t strand : strands) {
            if (work.highlights.litStrands.contains(strand) == isLit)
                painter.paint(work.scene.strands[strand]);
        }
    }
}

void paintSketchedStrands(const Brushwork& work, const QRectF& area, double pixel)
{
    constexpr int mostElements = 8000;
    const double shortest = 3 * pixel;
    QPainterPath lines;
    const auto add = [&](size_t index, const QRectF& bounds) {
        const layout::Strand& strand = work.scene.strands[index];
        const QPointF span = work.scene.alongFlow(pointOf(strand.points.back()) - pointOf(strand.points.front()));
        // So many lines would only be a smear, in which the cards say more.
        if (span.y() < pixel || std::max(bounds.width(), bounds.height()) < shortest ||
            lines.elementCount() > mostElements)
            return;
        const auto shown = [&](const layout::Point& point) {
            return isStraightTrunk(strand) ? limited(pointOf(point), area, shortest) : pointOf(point);
        };
        lines.moveTo(shown(strand.points.front()));
        for (size_t i = 1; i < strand.points.size(); ++i)
            lines.lineTo(shown(strand.points[i]));
    };
    work.scene.strandIndex.visit(area, add, {shortest, shortest});
    if (lines.elementCount() <= mostElements)
        work.surface.path(lines, {}, {mix(work.theme.border, work.theme.wire, 0.3), 0.8 * pixel});
}

} // namespace axiscope
