#include "core/composites/catalogue.h"
#include "core/formats/axir/axir.h"
#include "tests/support/fixtures.h"

using namespace axiscope;
using namespace axiscope::testing;

namespace {

/// Version 1 of the format. This text must open in every later release.
std::string version1()
{
    return InputFile(sourcePath("tests/support/version1.axir")).readAll();
}

} // namespace

class AxirTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void version1RoundTrips()
    {
        const Graph graph = axir::parse(version1());
        COMPARE_TEXT(axir::print(graph), version1());
        QCOMPARE(graph.nodeCount(), 7U);
        COMPARE_TEXT(shapeOf(graphOf(version1()), "a \"b\"\n"), "batch×1×T+1×?");
    }

    void notesInAttributesAreReadAsFields()
    {
        const auto text = [](const std::string& masking, const std::string& nested, const std::string& dense) {
            return "axir 1\ninput x: f32[2, 3]\n" + masking + "\n" + nested +
                   " body {\n    input a\n    input m\n    output a\n}\n" + dense + "\noutput z\n";
        };
        const std::string stored = text(
            "y, m = keras::Masking/3(x, mask_value=0.0, _mask_output=1, _roles=[inputs], _minor_version=10)",
            "n = keras::Functional/3(y, m, _input_type_0=float16, _input_shape_0=[-1, 3, 1], _roles=[inputs, mask])",
            "z = keras::Dense/3(n, _obstacle=\"a custom class of that name\", _roles=[inputs])");
        const std::string present = text("y, m as mask = keras::Masking/3.10(x as inputs, mask_value=0.0)",
                                         "n = keras::Functional/3(y as inputs: f16[?, 3, 1], m as mask)",
                                         "z = custom keras::Dense/3(n as inputs)");
        COMPARE_TEXT(axir::print(axir::parse(stored)), present);
        COMPARE_TEXT(axir::print(axir::parse(present)), present);
        const Graph lowered = graphOf(stored);
        COMPARE_TEXT(shapeOf(lowered, "n"), "2×3×1");
        VERIFY_CONTAINS(messageOf([&] { runGraph(lowered); }), "a custom class");
    }

    void aVariableMayBeNamedOverride()
    {
        const std::string text = "axir 1\ninput override: f32[2]\ny = keras::ReLU/3(override as inputs)\noutput y\n";
        COMPARE_TEXT(axir::print(axir::parse(text)), text);
    }

    void lineEndsMarksAndCommentsChangeNothing()
    {
        const QString text = QString::fromStdString(version1());
        for (const QString& variant :
             {QString(text).replace("\n", "\r\n"), QString(text).replace("\n", "\r"), QChar(0xfeff) + text,
              QString(text).replace("\n", "  # größe\n\n\t"), text.trimmed()})
            COMPARE_TEXT(axir::print(axir::parse(variant.toStdString())), version1());
    }

    void everyOperatorsAttributesRoundTrip()
    {
        for (const Operator& op : composites::catalogue()) {
            QVERIFY(composites::findOperator(op.name()) == &op);
            QVERIFY2(op.with(op.attributes()).attributes() == op.attributes(), std::string(op.name()).c_str());
        }
    }

    void aRealModelKeepsItsResults()
    {
        const auto original = openFile(sourcePath("resources/samples/sample.onnx"));
        const Scratch scratch;
        for (const Graph* graph : {&original->source, &original->canonical}) {
            // Known by its content, whatever its name.
            const auto reread = openFile(scratch.write("größe.txt", axir::print(*graph)));
            COMPARE_TEXT(reread->model->format.name, "axir");
            COMPARE_TEXT(axir::print(reread->source), axir::print(*graph));
            COMPARE_TEXT(differences(runGraph(reread->canonical), runGraph(original->canonical), 0, 0), "");
        }
    }

    void errors_data()
    {
        QTest::addColumn<QString>("text");
        QTest::addColumn<QString>("message");
        QTest::newRow("undefined") << "input x: f32\ny = add(x, z)\noutput y"
                                   << "line 2, column 12: \"z\" is not defined";
        QTest::newRow("twice") << "input x: f32\nx = relu(x)" << "line 2, column 1: \"x\" is defined twice";
        QTest::newRow("operator") << "y = wobble()" << "no operator \"wobble\"";
        QTest::newRow("attribute") << "y = concat(axes=1)" << "no attribute \"axes\".\nIt has: axis";
        QTest::newRow("choice") << "y = pad(border=soft)" << "Use one of: constant";
        QTest::newRow("type") << "input x: real[3]" << "column 10: Expected an element type";
        QTest::newRow("count") << "const c: f32[3] = [1, 2]" << "needs 3 values, but there are 2";
        QTest::newRow("range") << "const c: u8[1] = [256]" << "don't fit the type uint8";
        QTest::newRow("string") << "input \"x: f32" << "not closed";
        QTest::newRow("truncated") << "input x: f32[3," << "the text ends";
        QTest::newRow("no output") << "input x: f32[3]" << "no output";
        QTest::newRow("outer variable") << "input x: f32 y = call() body { output x } output y"
                                        << "\"x\" is not defined";
        QTest::newRow("release") << "y = keras::Dense/3.x()" << "Expected a version";
        QTest::newRow("custom") << "y = custom relu()" << "Only a framework's operator";
        QTest::newRow("newer") << "axir 2" << "version 2";
        QTest::newRow("deep") << "input x: f32[" + QString(5000, '(') << "a simpler expression";
    }

    void errors()
    {
        QFETCH(QString, text);
        QFETCH(QString, message);
        VERIFY_CONTAINS(messageOf([&] { axir::parse(text.toStdString()); }), message.toStdString());
    }
};

QTEST_GUILESS_MAIN(AxirTest)
#include "axir_test.moc"
