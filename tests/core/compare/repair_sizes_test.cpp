// A repair is found at one size, and must hold at all that B takes.
#include "core/compare/repair/repair.h"
#include "core/compare/report/report.h"
#include "tests/support/onnx_fixtures.h"

using namespace axiscope;
using namespace axiscope::compare;
using namespace axiscope::testing;

class RepairSizesTest : public QObject {
    Q_OBJECT

    Scratch scratch_;
    int files_ = 0;

    /// All models get the same random weights, of which each uses some.
    std::shared_ptr<const Analysis> modelOf(const QString& input, const QString& nodes)
    {
        onnx::ModelProto model =
            onnxModel(QString("g (float[%1] x) => (float[] y) { %2 }").arg(input, nodes).toStdString());
        const std::map<std::string, Dims> weights{
            {"table", {100, 4}}, {"changed", {100, 4}}, {"rows", {64, 4}}, {"filter", {1, 1, 3, 3}}};
        for (const auto& [name, dims] : weights)
            addWeights(model, name, dims);
        return openFile(writeModel(scratch_, model, fmt::format("{}.onnx", ++files_)));
    }

    static QString positionsFrom(const char* table)
    {
        return QString("zero = Constant<value_ints=[0]>() length = Shape<start=1, end=2>(x) "
                       "part = Slice(%1, zero, length) y = Add(x, part)")
            .arg(table);
    }

    static void addColumns()
    {
        for (const char* name : {"inputOfA", "inA", "inputOfB", "inB"})
            QTest::addColumn<QString>(name);
    }

private Q_SLOTS:
    void holdsAtOtherSizes_data()
    {
        addColumns();
        QTest::addColumn<Dims>("size");
        const char* same = "y = Conv<auto_pad=\"SAME_UPPER\", strides=[2,2]>(x, filter)";
        const char* padded =
            "k = Constant<value_ints=[0,0,1,1,0,0,0,0]>() p = Pad(x, k) y = Conv<strides=[2,2]>(p, filter)";
        const QString pool = "y = MaxPool<kernel_shape=[3,3], strides=[2,2]%1>(x)";
        QTest::newRow("positions") << "n,t,4" << positionsFrom("table") << "n,t,4" << positionsFrom("changed")
                                   << Dims{2, 90, 4};
        QTest::newRow("positions of a fixed A")
            << "1,8,4" << positionsFrom("table") << "n,t,4" << positionsFrom("changed") << Dims{2, 90, 4};
        QTest::newRow("a Pad for SAME") << "n,1,h,w" << same << "n,1,h,w" << padded << Dims{2, 1, 7, 10};
        QTest::newRow("a Pad for the SAME of a fixed A")
            << "1,1,8,8" << same << "n,1,h,w" << padded << Dims{2, 1, 7, 10};
        QTest::newRow("a stride with SAME")
            << "1,1,9,9" << same << "n,1,h,w" << "y = Conv<pads=[1,1,1,1]>(x, filter)" << Dims{2, 1, 7, 10};
        QTest::newRow("rounding up would do for one size")
            << "1,1,8,8" << pool.arg(", auto_pad=\"SAME_UPPER\"") << "n,1,h,w" << pool.arg("") << Dims{2, 1, 7, 10};
        const QString two =
            "c = Conv<strides=[2,2], %1>(x, filter) y = MaxPool<kernel_shape=[3,3], strides=[2,2], %2>(c)";
        QTest::newRow("one fault at even sizes, and one at odd")
            << "n,1,h,w" << two.arg("auto_pad=\"SAME_UPPER\"", "auto_pad=\"SAME_UPPER\"") << "n,1,h,w"
            << two.arg("pads=[1,1,1,1]", "ceil_mode=1") << Dims{2, 1, 9, 12};
        QTest::newRow("a reshape of any length")
            << "n,t,6"
            << "k = Constant<value_ints=[0,0,3,2]>() r = Reshape(x, k) s = Transpose<perm=[0,1,3,2]>(r) y = Softmax(s)"
            << "n,t,6" << "k = Constant<value_ints=[0,0,2,3]>() r = Reshape(x, k) y = Softmax(r)" << Dims{2, 5, 6};
        const QString divided = "s = Shape<start=%1, end=%2>(x) f = Cast<to=1>(s) y = Div(x, f)";
        const char* byThree = "f = Constant<value_floats=[3.0]>() y = Div(x, f)";
        QTest::newRow("the length as a value")
            << "n,t,4" << divided.arg(1).arg(2) << "n,t,4" << byThree << Dims{3, 5, 4};
        QTest::newRow("the batch as a value") << "n,4" << divided.arg(0).arg(1) << "n,4" << byThree << Dims{5, 4};
    }

    void holdsAtOtherSizes()
    {
        QFETCH(QString, inputOfA);
        QFETCH(QString, inA);
        QFETCH(QString, inputOfB);
        QFETCH(QString, inB);
        QFETCH(Dims, size);
        const Comparison comparison = compareModels(modelOf(inputOfA, inA), modelOf(inputOfB, inB), toolbox().dialects);
        QVERIFY2(comparison.repair.holds && comparison.repair.isInPlace, textReport(comparison).c_str());
        saveRepair(comparison.repair, toolbox(), scratch_ / "repaired.onnx");
        const NamedTensors inputs{{"x", randomTensor(ElementType::Float32, size, 3)}};
        COMPARE_TEXT(differences(runGraph(openFile(scratch_ / "repaired.onnx")->canonical, inputs),
                                 runGraph(modelOf(inputOfB, inA)->canonical, inputs)),
                     "");
    }

    void isRefusedWhereItWouldFixASize_data()
    {
        addColumns();
        QTest::newRow("positions that B lacks") << "n,t,4" << positionsFrom("table") << "n,t,4" << "y = Identity(x)";
        QTest::newRow("the rows of a fixed A") << "1,64,4" << "y = Add(x, rows)" << "n,t,4" << positionsFrom("changed");
        QTest::newRow("rows that B lacks") << "1,64,4" << "y = Add(x, rows)" << "n,t,4" << "y = Identity(x)";
    }

    void isRefusedWhereItWouldFixASize()
    {
        QFETCH(QString, inputOfA);
        QFETCH(QString, inA);
        QFETCH(QString, inputOfB);
        QFETCH(QString, inB);
        const Comparison comparison = compareModels(modelOf(inputOfA, inA), modelOf(inputOfB, inB), toolbox().dialects);
        QVERIFY2(comparison.repair.analysis == nullptr, textReport(comparison).c_str());
        const Difference& difference = comparison.differences.at(0);
        QVERIFY(difference.edits.empty() && difference.proposal.empty());
        VERIFY_CONTAINS(difference.explanation, "B takes other sizes too");
    }
};

QTEST_GUILESS_MAIN(RepairSizesTest)
#include "repair_sizes_test.moc"
