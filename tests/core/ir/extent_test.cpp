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
    const auto some = [] { return *rc::gen::oneOf(rc::gen::element(0, 1), rc::gen::inRange(1, 40)); };
    return {{"T", some()}, {"n", some()}};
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
        QTest::newRow("a symbol is shown as if it were at least 1") << "max(T,1)" << "T";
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
            if (values.at("T") > 0 && values.at("n") > 0)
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
            RC_ASSERT(!a.isSameAs(b) || x == y);
            RC_ASSERT(!a.isNumber() || x == a.number());
            RC_ASSERT(!a.differsFrom(b) || x != y || values.at("T") == 0 || values.at("n") == 0);
        }));
    }

    void aSymbolMayBeZero()
    {
        const Extent first = parsed("min(T,1)");
        COMPARE_TEXT(first.toString(), "1");
        QVERIFY(!first.isNumber() && !first.isAtLeast(1) && first.isAtLeast(0));
        QVERIFY(first.substituted({{"T", 0}}) == 0 && first.substituted({{"T", 5}}) == 1);
        QVERIFY(parsed("T-min(T,1)").isSameAs(parsed("max(T-1,0)")));
        QVERIFY(!parsed("T-min(T,1)").isSameAs(parsed("T-1")));
        QVERIFY((first * parsed("T")).isSameAs(parsed("T")));
        // With too many symbols to try, the formula is shown but not trusted.
        const Extent many = parsed("max(a+b+c+d+e+f+g,1)");
        COMPARE_TEXT(many.toString(), "a+b+c+d+e+f+g");
        QVERIFY(!many.isSameAs(many.shown()));
    }

    /// NumPy stretches 1 to 0.
    void broadcastsEmptyAxes()
    {
        for (const auto& [a, b] : {std::pair("T", "n"), {"T-1", "n"}, {"min(T,1)", "n"}, {"T+n", "T"}}) {
            const Extent both = broadcast({parsed(a)}, {parsed(b)}).front();
            for (int64_t i = 0; i < 16; ++i) {
                const SymbolValues values{{"T", i / 4}, {"n", i % 4}};
                const int64_t x = parsed(a).substituted(values).number();
                const int64_t y = parsed(b).substituted(values).number();
                if (x >= 0 && (x == y || x == 1 || y == 1))
                    COMPARE_TEXT(both.substituted(values).toString(), std::to_string(x == 1 ? y : x));
            }
        }
        COMPARE_TEXT(toString(broadcast({parsed("T-1")}, {parsed("n")})), "max(n,T-1)");
    }

    void broadcasts()
    {
        const Extent batch = Extent::symbol("batch");
        COMPARE_TEXT(toString(broadcast({batch, 1, 5}, {4, 1})), "batch×4×5");
        COMPARE_TEXT(toString(broadcast({Extent::unknown(), Extent::unknown()}, {1, 3})), "?×3");
        VERIFY_CONTAINS(testing::messageOf([] { broadcast({2, 3}, {4}); }), "axis -1 differs: 3 and 4");
    }
};

QTEST_GUILESS_MAIN(ExtentTest)
#include "extent_test.moc"
