#include "core/formats/axir/tokens.h"
#include "tests/support/fixtures.h"

#include <rapidcheck.h>

#include <cmath>

using namespace axiscope;

namespace {

Extent parsed(const std::string& text)
{
    return axir::Tokens(text).takeExtent();
}

/// A random expression, and its value by plain arithmetic.
std::pair<Extent, int64_t> expression(const SymbolValues& values, int depth)
{
    const int kind = *rc::gen::resize(100, rc::gen::inRange(0, depth == 0 ? 2 : 9));
    if (kind == 0) {
        const int64_t number = *rc::gen::inRange(-9, 10);
        return {number, number};
    }
    if (kind == 1) {
        const auto symbol = *rc::gen::elementOf(values);
        return {Extent::symbol(symbol.first), symbol.second};
    }
    const auto [a, x] = expression(values, depth - 1);
    const auto [b, y] = expression(values, kind >= 7 ? 0 : depth - 1);
    if (kind <= 4)
        return kind == 2 ? std::pair(a + b, x + y) : (kind == 3 ? std::pair(a - b, x - y) : std::pair(a * b, x * y));
    if (kind <= 6)
        return kind == 5 ? std::pair(minimum(a, b), std::min(x, y)) : std::pair(maximum(a, b), std::max(x, y));
    if (y == 0)
        return {a, x};
    const double quotient = static_cast<double>(x) / static_cast<double>(y);
    return {kind == 7 ? floorDiv(a, b) : ceilDiv(a, b),
            static_cast<int64_t>(kind == 7 ? std::floor(quotient) : std::ceil(quotient))};
}

SymbolValues someValues()
{
    return {{"T", *rc::gen::inRange(1, 40)}, {"n", *rc::gen::inRange(1, 40)}};
}

} // namespace

class ExtentTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void simplifies_data()
    {
        QTest::addColumn<QString>("text");
        QTest::addColumn<QString>("simplest");
        QTest::newRow("like terms") << "T+1+T" << "2*T+1";
        QTest::newRow("cancelling") << "(T+1)*(T-1)-T*T" << "-1";
        QTest::newRow("exact division") << "floor((6*n*T)/(2*T))" << "3*n";
        QTest::newRow("division by a sum") << "floor((n*T+n)/(T+1))" << "n";
        QTest::newRow("a chain of strides") << "floor(floor(T/2)/2)" << "floor(T/4)";
        QTest::newRow("ceiling") << "ceil(T/2)" << "floor((T+1)/2)";
        QTest::newRow("a symbol is at least 1") << "max(T,1)" << "T";
        QTest::newRow("a bound that may bind stays") << "min(T,64)" << "min(T,64)";
        QTest::newRow("nested bounds") << "max(T,min(T,64))" << "T";
        QTest::newRow("unknown spreads") << "?+1" << "?";
        QTest::newRow("overflow") << "9223372036854775807+1" << "?";
    }

    void simplifies()
    {
        QFETCH(QString, text);
        QFETCH(QString, simplest);
        COMPARE_TEXT(parsed(text.toStdString()).toString(), simplest.toStdString());
    }

    void simplifyingKeepsTheValue()
    {
        QVERIFY(rc::check([] {
            const SymbolValues values = someValues();
            const auto [extent, value] = expression(values, 3);
            RC_PRE(extent.isKnown());
            RC_ASSERT(extent.substituted(values).toString() == std::to_string(value));
            RC_ASSERT(parsed(extent.toString()).substituted(values).toString() == std::to_string(value));
        }));
    }

    void whatIsProvenHolds()
    {
        QVERIFY(rc::check([] {
            const SymbolValues values = someValues();
            const auto [a, x] = expression(values, 2);
            const auto [b, y] = expression(values, 2);
            RC_ASSERT(!a.isAtLeast(b) || x >= y);
            RC_ASSERT(!a.differsFrom(b) || x != y);
        }));
    }

    void broadcasts()
    {
        const Extent batch = Extent::symbol("batch");
        COMPARE_TEXT(toString(broadcast({batch, 1, 5}, {4, 1})), "batch×4×5");
        COMPARE_TEXT(toString(broadcast({Extent::unknown(), Extent::unknown()}, {1, 3})), "?×3");
        VERIFY_CONTAINS(testing::messageOf([] { broadcast({2, 3}, {4}); }), "3 meets 4");
    }
};

QTEST_GUILESS_MAIN(ExtentTest)
#include "extent_test.moc"
