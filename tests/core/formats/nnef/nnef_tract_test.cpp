#include "core/formats/nnef/read/tensor_file.h"
#include "core/model/saving.h"
#include "tests/support/fixtures.h"

using namespace axiscope;
using namespace axiscope::testing;

class NnefTractTest : public QObject {
    Q_OBJECT

    Scratch scratch_;

    static std::string document(const std::string& body, const std::string& shape = "S, 3")
    {
        return "version 1.0;\nextension tract_registry tract_core;\nextension tract_symbol S;\nextension tract_assert "
               "S>=0;\n"
               "graph g(x) -> (y) {\n  x = tract_core_external(shape = [" +
               shape + "], datum_type = 'f32');\n" + body + "\n}\n";
    }
    std::shared_ptr<const Analysis> open(const std::string& text) const
    {
        return openFile(scratch_.write("graph.nnef", text));
    }
    static std::vector<double> resultOf(const Graph& graph)
    {
        return runGraph(graph, {{"x", Tensor::of<float>({2, 3}, {1, 2, 3, 6, 5, 4})}}).front().reals();
    }

private Q_SLOTS:
    void itsFormsAreRun_data()
    {
        QTest::addColumn<QString>("body");
        QTest::addColumn<QString>("shape");
        QTest::addColumn<QList<double>>("y");
        const auto row = [](const char* body, const char* shape, const QList<double>& y) {
            QTest::newRow(body) << body << shape << y;
        };
        row("y = add(x, [[10.0, 20.0, 30.0]]);", "S×3", {11, 22, 33, 16, 25, 34});
        row("y = reshape(x, shape = [3 * S]);", "3*S", {1, 2, 3, 6, 5, 4});
        row("y = mul(x, S);", "S×3", {2, 4, 6, 12, 10, 8});
        row("n = tract_core_shape_of(x)[1]; y = slice(x, axes = [1], begin = [n - 1], end = [n]);", "S×1", {3, 4});
        row("y = tile([7], repeats = [S]);", "S", {7, 7});
        row("y = tract_core_range(0, S, 1);", "S", {0, 1});
        row("i\"a.b\" = neg(x); y = min(i\"a.b\", -inf); y = max(y, i\"a.b\");", "S×3", {-1, -2, -3, -6, -5, -4});
        row("y = tract_core_cast(x / 4.0, to = 'i32');", "S×3", {0, 0, 0, 1, 1, 1});
        row("y = tract_core_einsum([x, x], expr = 'ik,jk->iaj', acc = 'f32');", "S×1×S", {14, 28, 28, 77});
        row("y = tract_core_downsample(x, axis = 1, stride = 2);", "S×2", {1, 3, 6, 4});
        row("y = tract_core_gather(x, [2, 0], axis = 1);", "S×2", {3, 1, 4, 6});
        row("y = tract_core_product_reduce(x, axes = [1]);", "S×1", {6, 120});
        row("y = tract_core_trilu(x, 0, upper = false);", "S×3", {1, 0, 0, 6, 5, 0});
    }

    void itsFormsAreRun()
    {
        QFETCH(QString, body);
        QFETCH(QString, shape);
        QFETCH(QList<double>, y);
        const std::string text = document(body.toStdString());
        const auto analysis = open(text);
        const Graph& graph = analysis->canonical;
        COMPARE_TEXT(toString(graph.info(graph.body().outputs[0].variable).shape.value()), shape.toStdString());
        QCOMPARE(resultOf(graph), std::vector(y.begin(), y.end()));
        QCOMPARE(resultOf(runPasses(graph, toolbox().passes)), std::vector(y.begin(), y.end()));
        saveModel(*analysis, scratch_ / "saved");
        COMPARE_TEXT(InputFile(scratch_ / "saved/graph.nnef").readAll(), text);
    }

    void aSymbolIsFoundInAFormula()
    {
        const auto analysis = open(document("y = tract_core_range(0, S + 2, 1);", "2 * S, 3"));
        QCOMPARE(resultOf(analysis->canonical), (std::vector{0.0, 1.0, 2.0}));
    }

    void aVariableHasTheTypeOfItsFile()
    {
        scratch_.write("i.dat", nnef_format::tensorFileOf(Tensor::of<int64_t>({1}, {2}), true));
        const auto analysis =
            open(document("y = tract_core_gather(x, variable<scalar>(label = 'i', shape = [1]), axis = 1);"));
        QCOMPARE(resultOf(analysis->canonical), (std::vector{3.0, 4.0}));
    }

    void otherExtensionsAreDrawn()
    {
        const auto analysis = open(document("a = tract_core_scan(body = 'step', scan = [('in', x, 0, 1)], skip = 0);"
                                            "y = tract_core_softmax(x, axes = [1], later = 1);"));
        QCOMPARE(unsupportedOperators(*analysis), (std::vector<std::string>{"tract_core_scan", "tract_core_softmax"}));
        QCOMPARE(analysis->source.node(findNode(analysis->source, "a")).inputs, analysis->source.body().inputs);
    }
};

QTEST_GUILESS_MAIN(NnefTractTest)
#include "nnef_tract_test.moc"
