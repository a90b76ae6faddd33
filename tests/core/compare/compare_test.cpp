#include "core/compare/dump.h"
#include "core/formats/arrays/tensor_files.h"
#include "core/formats/open.h"
#include "core/ops/kernels/strided.h"
#include "tests/support/compared_models.h"

#include <QJsonArray>
#include <QJsonDocument>
#include <QJsonObject>

using namespace axiscope;
using namespace axiscope::compare;
using namespace axiscope::testing;

class CompareTest : public QObject, ComparedModels {
    Q_OBJECT

    static Path pair(const std::string& file) { return sourcePath("tests/data/pairs") / file; }

private Q_SLOTS:
    void frameworkPairs_data()
    {
        QTest::addColumn<QString>("name");
        for (const auto& entry : std::filesystem::directory_iterator(pair("")))
            QTest::newRow(entry.path().filename().c_str()) << entry.path().filename().c_str();
    }

    void frameworkPairs()
    {
        QFETCH(QString, name);
        const Path folder = pair(name.toStdString());
        const QJsonObject spec = QJsonDocument::fromJson(InputFile(folder / "case.json").readAll().c_str()).object();
        const auto fileOf = [&](const QJsonValue& value) { return folder / value.toString().toStdString(); };
        const QJsonValue input = spec["inputs"][0];
        const Comparison comparison =
            compared(openFile(fileOf(spec["a"])), openFile(fileOf(spec["b"])),
                     {{{input["name"].toString().toStdString(), readTensor(fileOf(input["file"]))}}});
        QCOMPARE(comparison.verdict, spec["equivalent"].toBool() ? Verdict::Equivalent : Verdict::Different);
        if (spec["equivalent"].toBool())
            return;
        QCOMPARE(comparison.differences.size(), name == "two-mistakes" ? 2U : 1U);
        const Difference& first = comparison.differences.front();
        COMPARE_TEXT(nameOf(first.cause), spec["cause"].toString().toStdString());
        QVERIFY2(spec["first_wrong_in_b"].toArray().contains(comparison.nameInB(first.nodeB).c_str()),
                 causesOf(comparison).c_str());
        QVERIFY(first.isConfirmed && comparison.repair.holds);

        saveRepair(comparison.repair, toolbox(), scratch_ / "repaired.onnx");
        const Graph repaired = openFile(scratch_ / "repaired.onnx")->canonical;
        const Tensor given = readTensor(fileOf(spec.contains("b_input") ? spec["b_input"] : input["file"]));
        COMPARE_TEXT(
            differences(runGraph(repaired, {{repaired.variable(repaired.body().inputs[0]).name, given}}).front(),
                        readTensor(fileOf(spec["outputs"][0]["file"])), 1e-4, 5e-5 + 2 * spec["noise"].toDouble()),
            "");
    }

    void repairKeepsTheRestOfTheFile()
    {
        const Comparison comparison = compared(openFile(pair("lenet/a.h5")), openFile(pair("lenet/b.onnx")));
        COMPARE_TEXT(comparison.differences.at(0).advice,
                     "In PyTorch, at the module features.7: give it x.permute(0, 2, 3, 1) in place of x.");
        QVERIFY(comparison.repair.isInPlace);
        saveRepair(comparison.repair, toolbox(), scratch_ / "lenet.onnx");
        const onnx::GraphProto before = readModel(pair("lenet/b.onnx")).graph();
        const onnx::GraphProto after = readModel(scratch_ / "lenet.onnx").graph();
        QCOMPARE(after.node_size(), before.node_size() + 1);
        COMPARE_TEXT(after.node(10).op_type(), "Transpose");
        for (int i = 0; i < before.node_size(); ++i)
            QCOMPARE(before.node(i).SerializeAsString() == after.node(i < 10 ? i : i + 1).SerializeAsString(), i != 10);
    }

    void aRepairThatIsWrittenWronglyReplacesNothing()
    {
        const auto labelling = [&](const char* op) {
            return modelOf(fmt::format("g (float[4,9] x) => (int64[4,1] y) {{ y = {}<axis=1>(x) }}", op));
        };
        const Comparison comparison = compared(labelling("ArgMax"), labelling("ArgMin"));
        Toolbox faulty = toolbox();
        Target& text = *std::ranges::find(faulty.targets, "axir", &Target::name);
        text.write = [&, write = text.write](const Graph&, const Path& path, const auto& options,
                                             const auto& progress) {
            return write(comparison.b->canonical, path, options, progress);
        };
        const Path path = scratch_.write("kept.axir", "earlier work");
        VERIFY_CONTAINS(messageOf([&] { saveRepair(comparison.repair, faulty, path); }),
                        R"(Its output "y" is not that of the repaired model)");
        COMPARE_TEXT(InputFile(path).readAll(), "earlier work");
        saveRepair(comparison.repair, toolbox(), path);
        QVERIFY(compared(comparison.a, openFile(path)).verdict == Verdict::Equivalent);
    }

    void aGraphDefIsReadBackBetweenItsChosenEnds()
    {
        Model model = *openModel(sourcePath("tests/data/edits/flat.pb"), toolbox().formats, {{"scaled"}, {"conv"}});
        const auto saving = [&] {
            return messageOf([&] {
                const auto analysis = analyse(std::make_shared<const Model>(model), {}, toolbox().dialects);
                saveRepair({analysis, true, true}, toolbox(), scratch_ / "cut.pb");
            });
        };
        COMPARE_TEXT(saving(), "no diagnostic");
        model.save = [](const Graph&, const Path& path, const Progress&) {
            writeFile(path, InputFile(sourcePath("tests/data/tensorflow/arithmetic.pb")).readAll());
            return std::vector<std::string>();
        };
        VERIFY_CONTAINS(saving(), "fails when it is read back");
    }

    void goesOnWhereShapesNoLongerFit()
    {
        const auto network = [&](int stride, const char* slope) {
            return modelOf(fmt::format(R"(g (float[1,2,8,8] x) => (float[1,2,1,1] y) {{
                first = Conv<pads=[1,1,1,1], strides=[{0},{0}]>(x, w)
                side = MaxPool<kernel_shape=[2,2], strides=[2,2]>(x)
                sum = Add(first, side)
                act = LeakyRelu<alpha={1}>(sum)
                y = GlobalAveragePool(act) }})",
                                       stride, slope),
                           {{"w", {2, 2, 3, 3}}});
        };
        const Comparison comparison = compared(network(2, "0.1"), network(1, "0.3"));
        COMPARE_TEXT(causesOf(comparison), "stride at first, attribute at act");
        QVERIFY(comparison.repair.holds && !comparison.outputs[0].error);
    }

    void takesAsPartWhereNoHypothesisFits()
    {
        const auto network = [&](const char* middle, int padding) {
            return modelOf(fmt::format(R"(g (float[1,2,6,6] x) => (float[1,2,h,w] y) {{
                first = Conv(x, w) {}
                second = Conv(middle, w)
                y = Conv<pads=[{},0,0,0]>(second, w) }})",
                                       middle, padding),
                           {{"w", {2, 2, 2, 2}}});
        };
        const Comparison comparison =
            compared(network("t = Cos(first) middle = Mul(t, first)", 0), network("middle = Erf(first)", 1));
        COMPARE_TEXT(causesOf(comparison), "operator at middle, padding-amount at y");
        VERIFY_CONTAINS(comparison.differences[0].explanation, "A computes Mul(Cos(x), x), and B Erf(x)");
        verifyRepair(comparison);
    }

    void triesOddAndEvenSizes()
    {
        const auto network = [&](const char* padding) {
            return modelOf(
                fmt::format("g (float[n,1,h,w] x) => (float[n,1,p,q] y) {{ y = Conv<{}, strides=[2,2]>(x, w) }}",
                            padding),
                {{"w", {1, 1, 3, 3}}});
        };
        const auto same = network("auto_pad=\"SAME_UPPER\"");
        // SAME is (0, 1) at 64 and (1, 1) at 65.
        for (const auto& [padding, wrongAt] : {std::pair("pads=[1,1,1,1]", "×64"), {"pads=[0,0,1,1]", "×65"}}) {
            const Comparison comparison = compared(same, network(padding));
            COMPARE_TEXT(causesOf(comparison), "padding-amount at y");
            QCOMPARE(comparison.sizes.size(), 3U);
            for (const SizeCheck& size : comparison.sizes) {
                QCOMPARE(size.agrees, size.sizes.find(wrongAt) == std::string::npos);
                QCOMPARE(size.agreesRepaired, true);
            }
        }
        const Comparison given =
            compared(same, network("pads=[1,1,1,1]"), {{{"x", randomTensor(ElementType::Float32, {1, 1, 7, 7}, 1)}}});
        COMPARE_TEXT(causesOf(given), "padding-amount at y");
        VERIFY_CONTAINS(given.summary(), "the given inputs at another size (x 1×1×8×8)");
        VERIFY_CONTAINS(textReport(given), "For x 1×1×7×7, the outputs agree");
    }

    void claimsNothingAboutWhatCantRun()
    {
        const auto network = [&](const char* middle, int padding) {
            return modelOf(fmt::format(R"(g (float[1,2,6,6] x) => (float[1,2,h,w] y) {{
                first = Conv(x, w) middle = {}(first) second = Conv(middle, w)
                y = Conv<pads=[{},0,0,0]>(second, w) }})",
                                       middle, padding),
                           {{"w", {2, 2, 2, 2}}});
        };
        const Comparison both = compared(network("Mystery", 0), network("Mystery", 1));
        QCOMPARE(both.verdict, Verdict::Incomplete);
        QCOMPARE(both.matches.size(), 1U);
        VERIFY_CONTAINS(both.limits.at(0), "A can't be run at \"middle\"");
        COMPARE_TEXT(both.structure.value().at(0).description,
                     "At \"y\", the padding is (0, 0) in A and (1, 0) on H and (0, 0) on W in B.");

        QCOMPARE(compared(network("Relu", 0), network("Mystery", 0)).verdict, Verdict::Incomplete);
        const Comparison bridged = compared(network("Relu", 0), network("Mystery", 1));
        COMPARE_TEXT(causesOf(bridged), "padding-amount at y");
        VERIFY_CONTAINS(bridged.limits.at(0), "B can't be run at \"middle\"");
    }

    void comparesStructureWhereNoInputCanBeMade()
    {
        const auto withText = [&](const char* first, const char* second) {
            return modelOf(fmt::format(R"(g (string[2] s, float[2] x) => (float[2] y, float[2] z) {{
                n = Cast<to=1>(s) y = {}(n) z = {}(x) }})",
                                       first, second));
        };
        const Comparison text = compared(withText("Relu", "Exp"), withText("Tanh", "Exp"));
        QCOMPARE(text.verdict, Verdict::Incomplete);
        VERIFY_CONTAINS(text.limits.at(0), "The input \"s\" of A has the type string");
        VERIFY_CONTAINS(text.summary(), "found in 1 variable");
        QCOMPARE(text.structure.value().size(), 2U);
        COMPARE_TEXT(causesOf(compared(withText("Relu", "Exp"), withText("Relu", "Sin"))), "operator at z");

        const auto shapeless = [&](const char* slope) {
            onnx::ModelProto model =
                onnxModel(fmt::format("g (float[2] x) => (float[2] y) {{ y = LeakyRelu<alpha={}>(x) }}", slope));
            model.mutable_graph()->mutable_input(0)->mutable_type()->mutable_tensor_type()->clear_shape();
            return opened(model);
        };
        const Comparison open = compared(shapeless("0.5"), shapeless("0.25"));
        VERIFY_CONTAINS(open.summary(), "could not be compared by their values. Their structure differs in 1 place.");
        VERIFY_CONTAINS(open.limits.at(0), "give a tensor for it, or its shape");
        COMPARE_TEXT(
            causesOf(compared(shapeless("0.5"), shapeless("0.25"), {{{"x", Tensor::of<float>({2}, {-1, 1})}}})),
            "attribute at y");
    }

    void repairsShortcuts_data()
    {
        QTest::addColumn<QString>("inA");
        QTest::addColumn<QString>("inB");
        QTest::addColumn<QString>("blamed");
        const char* residual = "s = Add(c, r) t = Relu(s) y = Conv(t, v)";
        const char* plain = "t = Relu(c) y = Conv(t, v)";
        QTest::newRow("dropped") << residual << plain << "c";
        QTest::newRow("extra") << plain << residual << "s";
        QTest::newRow("from elsewhere") << residual << "s = Add(c, x) t = Relu(s) y = Conv(t, v)" << "s";
        QTest::newRow("at the output") << "y = Add(r, c)" << "y = Identity(c)" << "y";
        QTest::newRow("read twice") << "s = Add(r, c) d = Conv(s, v) y = Add(s, d)" << "d = Conv(c, v) y = Add(c, d)"
                                    << "c";
        QTest::newRow("in another layout")
            << "l = Transpose<perm=[0,2,3,1]>(c) m = Transpose<perm=[0,2,3,1]>(r) s = Add(l, m) u = Tanh(s) "
               "y = Transpose<perm=[0,3,1,2]>(u)"
            << "y = Tanh(c)" << "c";
        QTest::newRow("a projection") << "p = Conv(r, v) s = Add(c, p) t = Relu(s) y = Conv(t, v)" << plain << "c";
        QTest::newRow("a gate") << "g = GlobalAveragePool(c) h = Sigmoid(g) s = Mul(c, h) y = Conv(s, v)"
                                << "y = Conv(c, v)" << "c";
    }

    void repairsShortcuts()
    {
        QFETCH(QString, inA);
        QFETCH(QString, inB);
        QFETCH(QString, blamed);
        const auto network = [&](const QString& rest) {
            return modelOf("g (float[1,2,5,4] x) => (float[1,2,5,4] y) { r = Relu(x) c = Conv<pads=[1,1,1,1]>(r, w) " +
                               rest.toStdString() + " }",
                           {{"w", {2, 2, 3, 3}}, {"v", {2, 2, 1, 1}}});
        };
        const Comparison comparison = compared(network(inA), network(inB));
        COMPARE_TEXT(causesOf(comparison), "operator at " + blamed.toStdString());
        QVERIFY(comparison.repair.isInPlace);
        verifyRepair(comparison);
    }

    void looksInsideLoopsAndBranches()
    {
        const auto looping = [&](int trips, const char* slope, const char* last = "Exp") {
            return modelOf(fmt::format(R"(g (float[2,3] x) => (float[2,3] y, float[n,2,3] all) {{
                most = Constant<value_int={}>() yes = Constant<value=bool {{1}}>()
                end, all = Loop(most, yes, x) <body = b (int64 i, bool c, float[2,3] h) => (bool d, float[2,3] k, float[2,3] m) {{
                    d = Identity(c) m = MatMul(h, w) act = LeakyRelu<alpha={}>(m) k = Add(act, x) }}>
                y = {}(end) }})",
                                       trips, slope, last),
                           {{"w", {3, 3}}});
        };
        const Comparison loop = compared(looping(4, "0.1"), looping(4, "0.3", "Sin"));
        COMPARE_TEXT(causesOf(loop), "attribute at act, operator at y");
        QVERIFY(loop.repair.isInPlace);
        verifyRepair(loop);
        VERIFY_CONTAINS(compared(looping(4, "0.1"), looping(3, "0.1")).differences.at(0).explanation,
                        "4 trips in A, and 3 in B");

        const auto branching = [&](const char* pads, const char* other) {
            return modelOf(fmt::format(R"(g (float[1,1,6] x) => (float[1,1,6] y) {{
                top = ReduceMax<keepdims=0>(x) low = ReduceMin<keepdims=0>(x) c = Greater(top, low)
                y = If(c) <then_branch = t () => (float[1,1,6] a) {{ conv = Conv<pads=[{}]>(x, w) a = Tanh(conv) }},
                           else_branch = e () => (float[1,1,6] b) {{ b = {}(x) }}> }})",
                                       pads, other),
                           {{"w", {1, 1, 2}}});
        };
        const auto flat = modelOf("g (float[1,1,6] x) => (float[1,1,6] y) { c = Conv<pads=[0,1]>(x, w) y = Tanh(c) }",
                                  {{"w", {1, 1, 2}}});
        const Comparison branch = compared(branching("0,1", "Neg"), branching("1,0", "Neg"));
        COMPARE_TEXT(causesOf(branch), "padding-side at conv");
        verifyRepair(branch);
        // The repair is right, but an input with one value throughout takes the branch that A lacks.
        const Comparison onlyInB = compared(flat, branching("1,0", "Neg"));
        COMPARE_TEXT(causesOf(onlyInB), "padding-side at conv");
        COMPARE_TEXT(differences(runGraph(savedRepairOf(onlyInB)->canonical), runGraph(flat->canonical)), "");
        QVERIFY(!onlyInB.repair.holds);
        const Comparison untaken = compared(branching("0,1", "Neg"), branching("0,1", "Abs"), {.listsStructure = true});
        QVERIFY(untaken.verdict != Verdict::Equivalent);
        QCOMPARE(untaken.structure.value().size(), 2U);

        const auto scanning = [&](const char* activation) {
            return modelOf(fmt::format(R"(g (float[3] s, float[3,5] x) => (float[3,5] y) {{
                end, y = Scan(s, x) <num_scan_inputs=1, scan_input_axes=[1], scan_output_axes=[1], scan_input_directions=[1],
                    body = b (float[3] h, float[3] item) => (float[3] k, float[3] m) {{
                    sum = Add(h, item) k = {} m = Neg(k) }}> }})",
                                       activation));
        };
        const Comparison scan = compared(scanning("Tanh(sum)"), scanning("Sigmoid(sum)"));
        COMPARE_TEXT(causesOf(scan), "operator at k");
        verifyRepair(scan);
        const Comparison residual = compared(scanning("Add(sum, h)"), scanning("Identity(sum)"));
        VERIFY_CONTAINS(residual.differences.at(0).proposal, "Inside the body, that is its input \"h\".");
        verifyRepair(residual);
    }

    /// With two units, a ReLU often gives its operand again, or only zeros, and A has both.
    void blamesAReluThatAgreesByChance()
    {
        const auto lstm = [&](char wrong) {
            std::string gates;
            std::map<std::string, Dims> weights;
            for (const char gate : std::string_view("ifgo")) {
                const char* right = gate == 'g' ? "Tanh" : "Sigmoid";
                gates += fmt::format(
                    "x{0} = MatMul(item, w{0}) h{0} = MatMul(h, u{0}) z{0} = Add(x{0}, h{0}) {0} = {1}(z{0}) ", gate,
                    gate == wrong ? "Relu" : right);
                weights[fmt::format("w{}", gate)] = {3, 2};
                weights[fmt::format("u{}", gate)] = {2, 2};
            }
            return modelOf(fmt::format(R"(g (float[4,1,3] x) => (float[1,2] y) {{
                zero = Constant<value=float[1,2] {{0, 0}}>()
                y, end = Scan(zero, zero, x) <num_scan_inputs=1,
                    body = b (float[1,2] h, float[1,2] c, float[1,3] item) => (float[1,2] h2, float[1,2] c2) {{
                    {} kept = Mul(f, c) fresh = Mul(i, g) c2 = Add(kept, fresh) t = {}(c2) h2 = Mul(o, t) }}> }})",
                                       gates, wrong == 't' ? "Relu" : "Tanh"),
                           weights);
        };
        const auto a = lstm(' ');
        for (const char wrong : std::string_view("ifgot")) {
            const auto b = lstm(wrong);
            for (uint64_t seed = 0; seed < 3; ++seed)
                COMPARE_TEXT(causesOf(compared(a, b, {.seed = seed})), fmt::format("operator at {}", wrong));
        }
    }

    void listsChangesOfStructure()
    {
        const auto a = modelOf("g (float[1,1,8,8] x) => (float[1,1,h,w] y) { c = Conv<pads=[1,1,1,1]>(x, w) r = "
                               "Relu(c) y = MaxPool<kernel_shape=[2,2]>(r) }",
                               {{"w", {1, 1, 3, 3}}});
        const auto b = modelOf(
            R"(g (float[1,1,8,8] x) => (float[1,1,h,w] y) { k = Constant<value_ints=[0,0,1,1,0,0,1,1]>() p = Pad(x, k)
            c = Conv(p, w) m = MaxPool<kernel_shape=[3,3]>(c) y = Tanh(m) })",
            {{"w", {1, 1, 3, 3}}});
        COMPARE_TEXT(join(compared(a, b, {.listsStructure = true}).structure.value(), " ",
                          std::mem_fn(&StructuralChange::description)),
                     "Only A has \"r\" (relu). At \"m\", the size is 2×2 in A and 3×3 in B. Only B has \"y\" (tanh).");
    }

    void pairingCanBeCorrected()
    {
        const auto a = modelOf("g (float[2,3] p, float[2,3] q) => (float[2,3] y) { y = Sub(p, q) }");
        const auto b = modelOf("g (float[3,2] v, float[2,3] u) => (float[2,3] z) { t = Transpose(v) z = Sub(u, t) }");
        QCOMPARE(compared(a, b, {.pairs = {NamePair::parse("q=v@1,0")}}).verdict, Verdict::Equivalent);
        QVERIFY(compared(a, b, {.pairs = {NamePair::parse("p=v@1,0")}}).verdict == Verdict::Different);
        VERIFY_CONTAINS(messageOf([&] { compared(a, b, {.pairs = {NamePair::parse("q=z")}}); }),
                        "not both inputs or both outputs");
        VERIFY_CONTAINS(messageOf([&] { compared(a, b, {.pairs = {NamePair::parse("q=v@1,1")}}); }), "no permutation");
        const auto more = modelOf(
            "g (float[2,3] p, float[2,3] q) => (float[2,3] y, float[2,3] extra) { y = Sub(p, q) extra = Relu(p) }");
        QCOMPARE(compared(a, more).verdict, Verdict::Incomplete);
    }

    void toleranceSuitsTheTypeOrTheUser()
    {
        const auto exact = modelOf("g (float[64] x) => (float[64] y) { y = Tanh(x) }");
        const auto half = modelOf("g (float16[64] x) => (float16[64] y) { y = Tanh(x) }");
        const auto hidden =
            modelOf("g (float[64] x) => (float[64] y) { t = Tanh(x) h = Cast<to=10>(t) y = Cast<to=1>(h) }");
        QCOMPARE(compared(exact, half).verdict, Verdict::Equivalent);
        QCOMPARE(compared(exact, half, {.tolerance = 1e-6}).verdict, Verdict::Different);
        QCOMPARE(compared(exact, hidden).verdict, Verdict::Equivalent);
        COMPARE_TEXT(causesOf(compared(exact, hidden, {.tolerance = 1e-6})), "precision at h");
        QVERIFY(compared(exact, hidden, {.tolerance = 1e-6}).repair.holds);
        QCOMPARE(compared(exact, hidden, {.tolerance = 1e-2}).verdict, Verdict::Equivalent);
    }

    void countsTheTopClassOverSamples()
    {
        const auto a = modelOf("g (float[1,3] x) => (float[1,3] y) { y = Relu(x) }");
        const auto b = modelOf("g (float[1,3] x) => (float[1,3] y) { y = Abs(x) }");
        const std::vector<std::vector<float>> rows{{1, 2, 3}, {-9, 2, 1}, {1, 5, -2}};
        const Samples samples{{"plain", "negative", "mild"},
                              [&](size_t i) { return NamedTensors{{"x", Tensor::of({1, 3}, rows[i])}}; }};
        const std::string report = textReport(compared(a, b, {.samples = samples}));
        VERIFY_CONTAINS(report.c_str(), "The top class is the same for 2 of 3 samples.");
        VERIFY_CONTAINS(report.c_str(), "differs most, \"negative\"");
    }

    void repairsInsideFunctionsAndOldOpsets()
    {
        const auto withFunction = [&](const char* activation) {
            return modelOf(fmt::format(R"(g (float[8] x) => (float[8] y) {{ t = local.block(x) y = Exp(t) }}
                <domain: "local", opset_import: ["": 17]> block (u) => (v) {{ n = Neg(u) v = {}(n) }})",
                                       activation));
        };
        const auto withPad = [&](const char* pads) {
            return modelOf(
                fmt::format("g (float[1,1,4] x) => (float[1,1,4] y) {{ p = Pad<pads=[{}]>(x) y = Conv(p, w) }}", pads),
                {{"w", {1, 1, 2}}}, 10);
        };
        for (const auto& [a, b] : {std::pair(withFunction("Relu"), withFunction("Tanh")),
                                   {withPad("0,0,0,0,0,1"), withPad("0,0,1,0,0,0")}}) {
            const Comparison comparison = compared(a, b);
            QVERIFY2(comparison.repair.isInPlace, textReport(comparison).c_str());
            verifyRepair(comparison);
        }
    }

    void pairsPyTorchActivationsByValue()
    {
        const auto model = openFile(pair("faithful/a.onnx"));
        const Comparison faithful = compareWithDump(readDump(pair("faithful/b_dump.npz")), model, toolbox().dialects);
        QVERIFY2(faithful.verdict == Verdict::Equivalent, textReport(faithful).c_str());
        COMPARE_TEXT(causesOf(compareWithDump(readDump(pair("slope/b_dump.npz")), model, toolbox().dialects)),
                     "attribute at /act/LeakyRelu");
        // The first mistake changes the shapes, so neither values nor extents find the partner.
        COMPARE_TEXT(causesOf(compareWithDump(readDump(pair("two-mistakes/b_dump.npz")), model, toolbox().dialects)),
                     "padding-amount at /stem/Conv, unknown at /late/BatchNormalization");
    }

    void readsADeviceDumpByName()
    {
        const auto network = [&](const char* pads) {
            return modelOf(fmt::format("g (float[1,2,6,6] x) => (float[1,2,3,3] y) {{ r = Relu(x) c = Conv<pads=[{}], "
                                       "strides=[2,2]>(r, w) y = Tanh(c) }}",
                                       pads),
                           {{"w", {2, 2, 3, 3}}});
        };
        const Graph device = network("1,1,1,1")->canonical;
        const Values inputs = completeInputs(device, {});
        createFolder(scratch_ / "dump");
        for (const std::string name : {"x", "r", "c", "y"})
            writeNpy(scratch_ / ("dump/" + name + ".npy"),
                     kernels::permute(Interpreter(device).run(inputs, {variableNamed(device, name).id}).front(),
                                      {0, 2, 3, 1}));
        QVERIFY(isDump(scratch_ / "dump", toolbox().formats));
        const Comparison comparison =
            compareWithDump(readDump(scratch_ / "dump"), network("0,0,1,1"), toolbox().dialects);
        COMPARE_TEXT(causesOf(comparison), "padding-amount at c");
        VERIFY_CONTAINS(comparison.differences[0].explanation, "pads (1, 1) in A and (0, 1) in B");
    }

    void reportKeepsNamesAsText()
    {
        const auto network = [&](const char* pads) {
            onnx::ModelProto model = onnxModel(fmt::format(
                "g (float[1,1,4,4] x) => (float[1,1,4,4] y) {{ y = MaxPool<kernel_shape=[2,2], pads=[{}]>(x) }}",
                pads));
            model.mutable_graph()->mutable_node(0)->set_name("<script>alert(1)</script>");
            return opened(model);
        };
        const std::string html = htmlReport(compared(network("0,0,1,1"), network("1,1,0,0")));
        VERIFY_CONTAINS(html.c_str(), "Padding on the wrong side at &lt;script&gt;");
        VERIFY_CONTAINS(html.c_str(), "B pads (1, 0), stride 1");
        QVERIFY(html.find("<script") == std::string::npos && html.find("src=") == std::string::npos);
    }
};

QTEST_GUILESS_MAIN(CompareTest)
#include "compare_test.moc"
