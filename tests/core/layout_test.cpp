#include "core/layout/layout.h"

#include <QRectF>
#include <QTest>

#include <future>
#include <random>

using namespace axiscope::layout;

namespace {

struct Problem {
    std::vector<Box> boxes;
    std::vector<Link> links;
};

/// Each box reads one of the `reach` boxes before it, and often a second from anywhere earlier.
Problem randomProblem(size_t count, size_t reach, unsigned seed)
{
    std::mt19937 random(seed);
    Problem problem;
    for (size_t i = 0; i < count; ++i) {
        problem.boxes.push_back(
            {static_cast<double>(80 + random() % 200), static_cast<double>(30 + random() % 60), 60, {-20, 20}});
        if (i > 0)
            problem.links.push_back({i - 1 - random() % std::min(i, reach), random() % 2, i});
        if (i > 0 && random() % 3 == 0)
            problem.links.push_back({random() % i, random() % 2, i});
    }
    return problem;
}

QRectF frameOf(const Problem& problem, const Geometry& geometry, size_t box)
{
    return {geometry.tops[box].x - problem.boxes[box].width / 2, geometry.tops[box].y, problem.boxes[box].width,
            problem.boxes[box].height};
}

} // namespace

class LayoutTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void nothingOverlaps_data()
    {
        QTest::addColumn<int>("count");
        QTest::addColumn<int>("reach");
        QTest::newRow("one box") << 1 << 1;
        QTest::newRow("deep, with long links") << 300 << 2;
        QTest::newRow("no waist") << 300 << 12;
        QTest::newRow("too wide for Graphviz") << 2500 << 2500;
    }

    void nothingOverlaps()
    {
        QFETCH(int, count);
        QFETCH(int, reach);
        const Problem problem = randomProblem(count, reach, 1);
        const Geometry geometry = arrange(problem.boxes, problem.links);
        std::vector<QRectF> frames;
        for (size_t box = 0; box < problem.boxes.size(); ++box) {
            const QRectF frame = frameOf(problem, geometry, box);
            QVERIFY(QRectF(0, 0, geometry.width, geometry.height).contains(frame));
            QVERIFY(std::ranges::none_of(frames, [&](const QRectF& other) { return other.intersects(frame); }));
            frames.push_back(frame);
        }
        size_t arrivals = 0;
        for (const Strand& strand : geometry.strands) {
            // A curve stays within the rectangle of its two ends.
            for (size_t i = 1; i < strand.points.size(); ++i) {
                const Point& a = strand.points[i - 1];
                const Point& b = strand.points[i];
                QVERIFY(b.y >= a.y);
                const QRectF hull = QRectF(QPointF(a.x, a.y + 0.01), QPointF(b.x + 0.01, b.y - 0.01)).normalized();
                QVERIFY(b.y == a.y ||
                        std::ranges::none_of(frames, [&](const QRectF& frame) { return frame.intersects(hull); }));
            }
            if (strand.to) {
                ++arrivals;
                QVERIFY(frames[*strand.to].contains(strand.points.back().x, strand.points.back().y));
            }
        }
        QCOMPARE(arrivals, problem.links.size());
    }

    void theMainPathOfAResidualNetworkIsStraight()
    {
        Problem problem{std::vector<Box>(41, {200, 50, 160, {0}}), {}};
        for (size_t i = 1; i < problem.boxes.size(); ++i) {
            problem.links.push_back({i - 1, 0, i});
            if (i % 4 == 0)
                problem.links.push_back({i - 4, 0, i});
        }
        const Geometry geometry = arrange(problem.boxes, problem.links);
        for (const Point& top : geometry.tops)
            QVERIFY(std::abs(top.x - geometry.tops[0].x) < 1);
    }

    void severalThreadsMayAskAtOnce()
    {
        std::vector<std::future<size_t>> results;
        for (unsigned seed = 10; seed < 18; ++seed)
            results.push_back(std::async(std::launch::async, [problem = randomProblem(80, 5, seed)] {
                return arrange(problem.boxes, problem.links).tops.size();
            }));
        for (auto& result : results)
            QCOMPARE(result.get(), 80U);
    }
};

QTEST_GUILESS_MAIN(LayoutTest)
#include "layout_test.moc"
