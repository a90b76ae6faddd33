#include "core/formats/nnef/nnef.h"
#include "tests/support/fixtures.h"

#include <cmath>

using namespace axiscope;
using namespace axiscope::testing;

class NnefExportTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void writesWhatOtherFormatsCompute_data()
    {
        QTest::addColumn<QString>("text");
        const auto row = [](const char* text) { QTest::newRow(text) << text; };
        row("input x: f32[1, 2, 7] output y = average_pool(x, order=NCT, size=[3], stride=[3], before=[1], "
            "rounding=ceil, border=constant)");
        row("input x: f32[1, 2, 7] output y = average_pool(x, order=NCT, size=[2], stride=[3], after=[1], "
            "rounding=\"cover-all\", border=reflect)");
        row("input x: f32[5, 2, 1] output y = max_pool(x, order=TCN, size=[3], before=[2], border=wrap)");
        row("input x: f32[1, 2, 4, 5] p, i = max_pool(x, size=[2, 2], stride=[2, 2], before=[0, 1]) output y = "
            "unpool(p, i, size=[2, 2], stride=[2, 2], before=[0, 1]) output j = identity(i)");
        row("input x: f32[4, 2, 3] input w: f32[2, 8, 3] input r: f32[2, 8, 2] input b: f32[2, 16] output y = lstm(x, "
            "w, r, b, direction=bidirectional)");
        row("input x: f32[2, 4, 3] input w: f32[1, 6, 3] input r: f32[1, 6, 2] output y = gru(x, w, r, "
            "batch_first=true, reset_after=true)");
        row("input x: f32[2, 4, 3] input w: f32[2, 2, 3] input r: f32[2, 2, 2] t = transpose(x, from=[1, 0, 2]) "
            "output y = rnn(t, w, r, direction=bidirectional)");
        row("input x: f32[2, 3] input v: f32[] const p: i64[4] = [1, -1, 2, 1] output y = pad(x, p, v)");
        row("input a: f32[2, 1, 3, 4] input b: f32[5, 4, 2] output y = matmul(a, b)");
        row("input x: f32[3, 50] s = add(x, x) output y = gelu(s)");
        row("input a: f32[3, 2] input b: f32[4, 3] output y = matmul(a, b, transpose_a=true, transpose_b=true)");
        row("input x: f32[3, 2, 1] input w: f32[1, 2, 1] input r: f32[1, 2, 2] const n: i32[2] = [1, 3] "
            "output y = rnn(x, w, r, _, n)");
    }

    void writesWhatOtherFormatsCompute()
    {
        QFETCH(QString, text);
        const Scratch scratch;
        const Graph graph = graphOf(text.toStdString());
        for (const std::string target : {"nnef", "onnx"}) {
            toolbox().target(target).write(graph, scratch / target, {}, {});
            COMPARE_TEXT(differences(runGraph(openFile(scratch / target)->canonical), runGraph(graph), 1e-5, 1e-6), "");
        }
    }

    void channelsLastIsTransposedOnlyAtTheEnds()
    {
        const Scratch scratch;
        nnef_format::writeCanonical(
            graphOf("input x: f32[1, 6, 6, 2] a = max_pool(x, order=NHWC, size=[2, 2]) b = relu(a) "
                    "c = concat(a, b, axis=3) const s: f32[4] = [1, 2, 3, 4] n = layer_norm(c, s) "
                    "output y = max_pool(n, order=NHWC, size=[2, 2])"),
            scratch / "written");
        QCOMPARE(QString::fromStdString(InputFile(scratch / "written/graph.nnef").readAll()).count("= transpose("), 2);
    }

    void writesExactRemainders()
    {
        const std::vector<float> a{1, -1, 0.3F, 1000.1F, 123456.7F, 110};
        const std::vector<float> b{0.1F, 0.1F, -0.1F, 0.7F, 0.01F, 55};
        std::vector<float> rests;
        std::vector<float> moduli;
        for (size_t i = 0; i < a.size(); ++i) {
            rests.push_back(std::fmod(a[i], b[i]));
            moduli.push_back(rests[i] * b[i] < 0 ? rests[i] + b[i] : rests[i]);
        }
        const Scratch scratch;
        nnef_format::writeCanonical(
            graphOf("input a: f32[6] input b: f32[6] output r = remainder(a, b) output m = mod(a, b)"), scratch / "m");
        const NamedTensors given{{"a", Tensor::of({6}, a)}, {"b", Tensor::of({6}, b)}};
        COMPARE_TEXT(differences(runGraph(openFile(scratch / "m")->canonical, given),
                                 {Tensor::of({6}, rests), Tensor::of({6}, moduli)}, 0, 1e-8),
                     "");
    }

    void integersStayExact_data()
    {
        QTest::addColumn<QString>("text");
        QTest::addColumn<QList<double>>("x");
        QTest::addColumn<QList<double>>("y");
        const auto row = [](const char* name, const QString& type, const QString& nodes, const QList<double>& x,
                            const QList<double>& y) {
            QTest::newRow(name) << "input x: " + type + "[2] const one: " + type + "[] = [1] const hundred: " + type +
                                       "[] = [100] const table: f32[3] = [5, 6, 7] " + nodes
                                << x << y;
        };
        const QList<double> large{16777217, -2147483647};
        row("moved", "i32", "const i: i64[2] = [1, 0] output y = gather(x, i)", large, {-2147483647, 16777217});
        row("cast", "i32", "output y = cast(x, to=f32)", large, {16777216, -2147483648.0});
        row("compared", "i64", "output y = greater(x, hundred)", large, {1, 0});
        row("clipped", "i64", "c = clip(x, one, hundred) output y = mul(c, hundred)", large, {10000, 100});
        row("bounded by a table", "i64", "i = add(x, one) output y = gather(table, i)", {1, -2}, {7, 7});
        row("narrow", "u8", "c = cast(x, to=i32) output y = mul(c, c)", {255, 3}, {65025, 9});
        row("clipped reals", "f32", "c = clip(x, one, hundred) i = cast(c, to=i64) output y = mul(i, i)", {1e9, 2.5},
            {10000, 4});
        row("float64 at the ends", "f64", "c = cast(x, to=f32) r = add(c, c) output y = cast(r, to=f64)", {1, 2},
            {2, 4});
    }

    void integersStayExact()
    {
        QFETCH(QString, text);
        QFETCH(QList<double>, x);
        QFETCH(QList<double>, y);
        const Scratch scratch;
        nnef_format::writeCanonical(graphOf(text.toStdString()), scratch / "m");
        const Graph written = openFile(scratch / "m")->canonical;
        const Tensor given = Tensor::of({2}, std::vector(x.begin(), x.end()));
        QCOMPARE(runGraph(written, {{"x", given.cast(written.info(written.body().inputs[0]).type)}})[0].reals(),
                 std::vector(y.begin(), y.end()));
    }

    void whatFloat32WouldChangeIsRefused_data()
    {
        QTest::addColumn<QString>("text");
        QTest::addColumn<QString>("cause");
        const auto row = [](const char* text, const char* cause) { QTest::newRow(text) << text << cause; };
        const char* rounds = "exact up to 16,777,216";
        row("input x: i64[4] const c: i64[] = [1] output y = add(x, c) @ wrong", rounds);
        row("input x: i32[4] input z: i32[4] output y = equal(x, z) @ wrong", rounds);
        row("input x: i32[4] const c: i32[] = [16777216] output y = equal(x, c) @ wrong", rounds);
        row("input x: i32[4] output y = arg_max(x) @ wrong", rounds);
        row("input x: i32[4] a = relu(x) @ wrong output y = transpose(a, from=[0])", rounds);
        row("input x: i32[4] output y = cast(x, to=f64) @ wrong", rounds);
        row("input x: i16[4] c = cast(x, to=i32) output y = mul(c, c) @ wrong", rounds);
        row("input x: u8[4] output y = reduce_sum(x) @ wrong", "wrap around in 8 bits");
        row("input x: i8[4] output y = cast(x, to=u32) @ wrong", "wrap around in 32 bits");
        row("input x: f64[4] output y = add(x, x) @ wrong", "narrow-float64");
        row("input x: f64[4] const c: f64[] = [0.1] output y = less(x, c) @ wrong", "narrow-float64");
    }

    void whatFloat32WouldChangeIsRefused()
    {
        QFETCH(QString, text);
        QFETCH(QString, cause);
        const Scratch scratch;
        const std::string message =
            messageOf([&] { nnef_format::writeCanonical(graphOf(text.toStdString()), scratch / "m"); });
        VERIFY_CONTAINS(message.c_str(), "node \"wrong\"");
        VERIFY_CONTAINS(message.c_str(), cause.toStdString());
    }

    void theExportReportsWhatItChangesOrRefuses()
    {
        const Scratch scratch;
        const auto notices = nnef_format::writeCanonical(graphOf("input \"x:0\": f32[2] output graph = erf(\"x:0\")"),
                                                         scratch / "renamed");
        QCOMPARE(notices.size(), size_t{2});
        VERIFY_CONTAINS(InputFile(scratch / "renamed/graph.nnef").readAll(), "( x_0 ) -> ( graph_ )");
        const std::string message = messageOf([&] {
            nnef_format::writeCanonical(graphOf("input x: i32[2] a = bit_or(x, x) output y = bit_and(a, x)"),
                                        scratch / "refused");
        });
        QVERIFY(message.find("(bit_or): NNEF has no operations on bits") != std::string::npos);
        QVERIFY(message.find("(bit_and): NNEF has no operations on bits") != std::string::npos);
        QVERIFY(!std::filesystem::exists(scratch / "refused"));
        VERIFY_CONTAINS(messageOf([&] {
                            nnef_format::writeCanonical(graphOf("input x: f32[batch] output y = relu(x)"),
                                                        scratch / "open");
                        }),
                        "--shape");
    }
};

QTEST_GUILESS_MAIN(NnefExportTest)
#include "nnef_export_test.moc"
