#include "core/builder/builder.h"
#include "core/builder/open_reshape.h"
#include "core/edits/edit_text.h"
#include "core/formats/arrays/tensor_files.h"
#include "core/formats/axir/axir.h"
#include "core/formats/keras/keras.h"
#include "core/formats/open.h"
#include "core/support/archive.h"
#include "core/support/text.h"
#include "tests/support/fixtures.h"

#include <QTest>

using namespace axiscope;
using namespace axiscope::testing;

namespace {

Path dataPath(const std::string& name)
{
    return sourcePath("tests/data/keras") / name;
}

/// What Keras was given, and what it answered.
struct Answers {
    NamedTensors inputs;
    std::vector<Tensor> outputs;
    ShapeBindings shapes;
    /// Keras rounds to 16 bits after each operation, and Axiscope after each operator.
    bool isMixed;

    explicit Answers(const std::string& model)
        : inputs(readTensors(dataPath(model + ".npz"))), isMixed(model.starts_with("mixed"))
    {
        while (const auto output = inputs.extract(fmt::format("output_{}", outputs.size())))
            outputs.push_back(output.mapped());
        for (const auto& [name, values] : inputs)
            shapes.inputs[name] = values.dims();
    }

    std::string differencesOf(const Graph& graph) const
    {
        const std::vector<Tensor> actual = runGraph(graph, inputs);
        return isMixed ? differences(actual, outputs, 2e-2, 2e-2) : differences(actual, outputs);
    }
};

std::shared_ptr<const Analysis> openWith(const Path& path, const Path& weights)
{
    return analyse(openModel(path, toolbox().formats, {.weights = weights}), {}, toolbox().dialects);
}

/// `changes` are like "conv.padding=0:1", separated by spaces.
std::shared_ptr<const Analysis> edited(const std::shared_ptr<const Analysis>& analysis, const std::string& changes)
{
    std::vector<Edit> edits;
    for (const std::string& change : split(changes, ' '))
        edits.push_back(parseEdits(analysis->source, change).at(0));
    return withEdits(analysis, edits, toolbox().dialects);
}

std::string typesOf(const Graph& graph)
{
    return join(graph.nodesOf(), " ", [&](NodeId id) { return std::string(graph.node(id).op.name()); });
}

/// Single quotes keep the JSON here readable; moc can't read raw strings.
std::string doubleQuoted(std::string text)
{
    std::ranges::replace(text, '\'', '"');
    return text;
}

std::string sequential(const std::string& shape, const std::string& layers)
{
    return doubleQuoted(
        "{'class_name': 'Sequential', 'config': {'layers': [{'class_name': 'InputLayer', 'config': {'name': 'x', "
        "'batch_shape': " +
        shape + "}}, " + layers + "]}}");
}

} // namespace

class KerasTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void agreesWithKeras_data()
    {
        QTest::addColumn<QString>("name");
        for (const auto& entry : std::filesystem::directory_iterator(dataPath(""))) {
            if (entry.path().extension() == ".npz")
                QTest::newRow(entry.path().stem().c_str()) << entry.path().stem().c_str();
        }
    }

    void agreesWithKeras()
    {
        QFETCH(QString, name);
        const Answers answers(name.toStdString());
        const Path path = dataPath(name.toStdString());
        COMPARE_TEXT(answers.differencesOf(openFile(path)->canonical), "");
        const auto bound = openFile(path, answers.shapes);
        for (size_t i = 0; i < answers.outputs.size(); ++i)
            QCOMPARE(bound->source.info(bound->source.body().outputs[i].variable).dims(), answers.outputs[i].dims());

        const Scratch scratch;
        const Path saved = scratch / name.toStdString();
        const auto unbound = openFile(path);
        unbound->model->save(unbound->source, saved, {});
        QVERIFY(InputFile(saved).readAll() == InputFile(path).readAll());
        COMPARE_TEXT(answers.differencesOf(graphOf(axir::print(unbound->source))), "");
        keras_format::writeCanonical(bound->canonical, scratch / "written.keras");
        COMPARE_TEXT(answers.differencesOf(openFile(scratch / "written.keras")->canonical), "");
    }

    /// The shapes are those that `tf.reshape` gives.
    void aMinusOneBesideAComputedExtentSuitsAnEmptyBatch()
    {
        Builder builder;
        const Named x = builder.input("x", ElementType::Float32, Order::parse("NTC"),
                                      {Extent::symbol("n"), Extent::symbol("t"), 4});
        const Named rows = builder.input("rows", ElementType::Int64, Order::parse("I"), {1});
        const auto formula = [](const Terms& in) {
            return reshapedAsInTensorFlow(in[0], concatenated({in[1], in[1].list({-1, 2})}, 0));
        };
        builder.output("y", builder.compute(formula, {x, rows}, Order::parse("NTC")));
        const auto reshaped = [&](const Dims& dims, int64_t first) {
            return runGraph(builder.graph(),
                            {{"x", Tensor(ElementType::Float32, dims)}, {"rows", Tensor::list({first})}})[0]
                .dims();
        };
        QCOMPARE(reshaped({0, 5, 4}, 0), Dims({0, 10, 2}));
        QCOMPARE(reshaped({0, 0, 4}, 0), Dims({0, 2, 2}));
        QCOMPARE(reshaped({0, 5, 4}, 3), Dims({3, 0, 2}));
        QVERIFY_THROWS_EXCEPTION(Diagnostic, reshaped({1, 5, 4}, 0));
    }

    /// The values are those that Keras gives.
    void clippingIsThatOfTensorFlow()
    {
        const auto clipped = [](const std::string& call) {
            const Graph graph = graphOf("input x: f32[1, 3] output y = keras::" + doubleQuoted(call));
            return runGraph(graph, {{"x", Tensor::of<float>({1, 3}, {-4, 0, 4})}})[0].reals();
        };
        QCOMPARE(clipped("'ops.Clip'/3(x as arg0, x_min=2.0, x_max=1.0)"), std::vector<double>({2, 2, 2}));
        QCOMPARE(clipped("'tf.clip_by_value'/2(x as arg0, clip_value_min=[-1, 1, 0], clip_value_max=[0, 2, 3])"),
                 std::vector<double>({-1, 1, 3}));
    }

    void everyDropoutInTrainingIsDeclined()
    {
        for (const char* layer : {"LSTM/2(x, training=1, units=2, recurrent_dropout=0.5)",
                                  "RNN/2(x, training=1, cell=GRUCell, 'cell/units'=2, 'cell/dropout'=0.5)",
                                  "Bidirectional/2(x, training=1, layer=GRU, 'layer/units'=2, 'layer/dropout'=0.5)"}) {
            const Graph graph = graphOf("input x: f32[1, 2, 3] output y = keras::" + doubleQuoted(layer));
            VERIFY_CONTAINS(messageOf([&] { runGraph(graph); }), "training=True");
        }
    }

    void aShiftBeyondTheWidthIsWrittenAsZero()
    {
        const Scratch scratch;
        const Graph graph =
            graphOf("input x: u8[1, 3] input n: u8[1, 3] output a = shift_left(x, n) output b = shift_right(x, n)");
        keras_format::writeCanonical(graph, scratch / "written.keras");
        const auto bytes = [](const Dims& values) { return Tensor::of({1, 3}, values).cast(ElementType::UInt8); };
        const NamedTensors given{{"x", bytes({129, 129, 129})}, {"n", bytes({1, 7, 8})}};
        COMPARE_TEXT(differences(runGraph(openFile(scratch / "written.keras")->canonical, given),
                                 {bytes({2, 128, 0}), bytes({64, 1, 0})}),
                     "");
    }

    void weightsMayLieInAnotherFile()
    {
        const Answers answers("apart.json");
        const Scratch scratch;
        const Path alone = scratch.write("alone.json", InputFile(dataPath("apart.json")).readAll());
        for (const char* weights : {"apart.weights.h5", "listed.h5", "gzip.h5", "sharded.weights.json"})
            COMPARE_TEXT(answers.differencesOf(openWith(alone, dataPath(weights))->canonical), "");

        const auto bare = openFile(alone);
        COMPARE_TEXT(bare->findings.front().kind, "missing-weights");
        COMPARE_TEXT(toString(*bare->source.info(bare->source.body().outputs[0].variable).shape), "batch×2");
        VERIFY_CONTAINS(messageOf([&] { runGraph(bare->canonical, answers.inputs); }), "--weights");
        VERIFY_CONTAINS(messageOf([&] { openFile(dataPath("listed.h5")); }), "holds no model");
        VERIFY_CONTAINS(messageOf([&] { openWith(alone, dataPath("stacked-3.keras")); }), "saved from this model");
    }

    void aCopyOfAConfigurationKeepsItsWeights()
    {
        const Scratch scratch;
        const auto analysis = openFile(dataPath("apart.json"));
        const auto noticesOfSaving = [&](const char* name) {
            return join(analysis->model->save(analysis->source, scratch / name, {}), " ");
        };
        COMPARE_TEXT(noticesOfSaving("copy.json"), "");
        COMPARE_TEXT(Answers("apart.json").differencesOf(openFile(scratch / "copy.json")->canonical), "");

        const Path precious = scratch.write("taken.h5", "another model");
        COMPARE_TEXT(noticesOfSaving("taken.json"), "");
        COMPARE_TEXT(Answers("apart.json").differencesOf(openFile(scratch / "taken.json")->canonical), "");
        COMPARE_TEXT(InputFile(precious).readAll(), "another model");
    }

    void shardsStayInTheirFolder()
    {
        const Scratch scratch;
        const auto withShard = [&](const std::string& name) {
            const Path list = scratch.write("m.weights.json", doubleQuoted("{'weight_map': {'/a': '" + name + "'}}"));
            return messageOf([&] { openWith(dataPath("apart.json"), list); });
        };
        VERIFY_CONTAINS(withShard(dataPath("apart.weights.h5")), "outside the list's folder");
        VERIFY_CONTAINS(withShard("absent.h5"), "absent.h5");
    }

    void layersOnStringsHaveShapes()
    {
        const auto analysis = openFile(dataPath("text.json"));
        const auto shapes = [&](const char* name) { return shapeOf(analysis->source, name); };
        COMPARE_TEXT(join(std::array{"words", "embedded", "hashed", "bag", "dense"}, " ", shapes),
                     "batch×6 batch×6×3 batch×7 batch×3 batch×2");
        COMPARE_TEXT(join(unsupportedOperators(*analysis), " "), "Hashing StringLookup TextVectorization");
    }

    void nothingOutsideTheFileIsRead()
    {
        VERIFY_CONTAINS(messageOf([] { openWith(dataPath("apart.json"), dataPath("linked.h5")); }), "holds none");
        VERIFY_CONTAINS(messageOf([] { openWith(dataPath("apart.json"), dataPath("external.h5")); }), "another file");
    }

    void pythonCodeIsDrawnButNotRun()
    {
        const auto analysis = openFile(dataPath("code.json"));
        COMPARE_TEXT(join(unsupportedOperators(*analysis), " "), "Dense Lambda");
        VERIFY_CONTAINS(analysis->source.node(findNode(analysis->source, "custom")).problem->cause, "custom class");
        COMPARE_TEXT(shapeOf(analysis->source, "after"), "?×2");
    }

    void theSpellingOfJsonMakesNoDifference()
    {
        const Scratch scratch;
        const std::string layer = "// A \"comment\r\n"
                                  "{'class_name': 'ReLU', 'config': {'name': 'größe NaN', 'max_value': Infinity}}";
        const auto analysis = openFile(scratch.write("größe.txt", "\xEF\xBB\xBF" + sequential("[1, 2]", layer)));
        COMPARE_TEXT(analysis->source.body().outputs[0].name, "größe NaN");
        const NamedTensors x{{"x", Tensor::of<float>({1, 2}, {-1, 1e30F})}};
        COMPARE_TEXT(differences(runGraph(analysis->canonical, x)[0], Tensor::of<float>({1, 2}, {0, 1e30F})), "");
    }

    void whatIsNotUnderstoodIsSaid_data()
    {
        QTest::addColumn<QString>("text");
        QTest::addColumn<QString>("message");
        const auto row = [](const char* name, const std::string& text, const char* message) {
            QTest::newRow(name) << QString::fromStdString(doubleQuoted(text)) << message;
        };
        const auto dense = [](const std::string& more) {
            return sequential("[1, 2]", "{'class_name': 'Dense', 'config': {'units': 2, " + more + "}}");
        };
        const auto fedBy = [](const std::string& layer) {
            return "{'class_name': 'Model', 'config': {'output_layers': [['a', 0, 0]], 'layers': [{'class_name': "
                   "'ReLU', 'name': 'a', 'inbound_nodes': [[['" +
                   layer + "', 0, 0, {}]]]}]}}";
        };
        row("setting", dense("'twist': 1"), "the attribute \"twist\"");
        row("activation", dense("'activation': 'wobble'"), "the activation \"wobble\"");
        row("quantized", dense("'dtype': 'int8_from_float32'"), "the policy");
        row("syntax", dense("\n!"), "line 2, column 1");
        row("nesting", dense("\"a\": " + std::string(1000, '[')), "levels deep");
        row("shape", sequential("[1, 2.5]", "{'class_name': 'ReLU'}"), "whole numbers");
        row("subclass", "{'class_name': 'Mine', 'config': {}}", "Python code");
        row("cycle", fedBy("a"), "its own result");
        row("stray", fedBy("b"), "nothing produces");
    }

    void whatIsNotUnderstoodIsSaid()
    {
        QFETCH(QString, text);
        QFETCH(QString, message);
        const Scratch scratch;
        const Path path = scratch.write("model.json", text.toStdString());
        VERIFY_CONTAINS(messageOf([&] { runGraph(openFile(path)->canonical); }), message.toStdString());
    }

    void damagedFilesAreReported()
    {
        const Scratch scratch;
        for (const char* name : {"stacked-2.h5", "stacked-3.keras"}) {
            const Path path = scratch.write(name, InputFile(dataPath(name)).read(0, 9000));
            VERIFY_CONTAINS(messageOf([&] { openFile(path); }), "damaged");
        }
        // HDF5's library trusts the size of a string in its heap, and crashes on this one.
        std::string bytes = InputFile(dataPath("stacked-2.h5")).readAll();
        bytes[bytes.find("GCOL") + 27] = '\x7f';
        const Path path = scratch.write("heap.h5", bytes);
        VERIFY_CONTAINS(messageOf([&] { openFile(path); }), "damaged");
    }

    void aBiasThatKerasMisplacesIsAFinding()
    {
        const Scratch scratch;
        const auto disputes = [&](const std::string& shape) {
            const std::string conv = "{'class_name': 'Conv1D', 'config': {'filters': 4, 'kernel_size': [1], "
                                     "'data_format': 'channels_first', 'use_bias': true}}";
            const auto analysis = openFile(scratch.write("model.json", sequential(shape, conv)));
            return std::ranges::count(analysis->findings, "disputed-bias", &Finding::kind);
        };
        QCOMPARE(disputes("[1, 3, 4]"), 1);
        QCOMPARE(disputes("[1, 4, 3]"), 0);
    }

    void editsAreSaved_data()
    {
        QTest::addColumn<QString>("name");
        QTest::addColumn<QString>("changes");
        QTest::addColumn<QString>("types");
        const char* deeper = "right.padding=2:0,0:2 inner_right.padding=0:2,2:0";
        const char* regrouped = "ZeroPadding2D Conv2D Conv2D BatchNormalization";
        QTest::newRow("the sequence changes") << "forked-3.keras" << deeper << regrouped;
        QTest::newRow("the sequence changes in .h5") << "forked-2.h5" << deeper << regrouped;
        QTest::newRow("Keras' own word") << "forked-3.keras" << "max.padding=0:1,0:1" << "Functional MaxPooling2D";
        QTest::newRow("maximum") << "forked-3.keras" << "max.padding=same-lower" << "ops.Pad MaxPooling2D";
        QTest::newRow("maximum in Keras 2") << "forked-2.h5" << "max.padding=same-lower" << "pad MaxPooling2D";
        QTest::newRow("maximum in a Sequential") << "stacked-3.keras" << "max.padding=1:0" << "Functional MaxPooling1D";
        QTest::newRow("average") << "forked-3.keras" << "average.padding=2:0,0:1" << "AveragePooling2D Rescaling";
        QTest::newRow("transposed") << "forked-2.h5" << "up.padding=1:0,0:2" << "Conv2DTranspose Cropping2D";
        QTest::newRow("negative") << "stacked-2.h5" << "conv.padding=-1:3" << "Cropping1D ZeroPadding1D Conv1D";
        QTest::newRow("settings") << "stacked-3.keras" << "conv.strides=1 dense.activation=relu pad.padding=0:2"
                                  << "Conv1D";
    }

    void editsAreSaved()
    {
        QFETCH(QString, name);
        QFETCH(QString, changes);
        QFETCH(QString, types);
        const Answers answers(name.toStdString());
        const auto changed = edited(openFile(dataPath(name.toStdString())), changes.toStdString());
        const Scratch scratch;
        changed->model->save(changed->source, scratch / name.toStdString(), {});
        const auto reopened = openFile(scratch / name.toStdString());
        VERIFY_CONTAINS(typesOf(reopened->source), types.toStdString());
        COMPARE_TEXT(
            differences(runGraph(reopened->canonical, answers.inputs), runGraph(changed->canonical, answers.inputs)),
            "");
    }

    void anEditLeavesAllElseAsItWas()
    {
        const Scratch scratch;
        const auto original = openFile(dataPath("forked-3.keras"));
        const auto changed = edited(original, "up.activation=relu");
        changed->model->save(changed->source, scratch / "saved.keras", {});
        const InputFile before(dataPath("forked-3.keras"));
        const InputFile after(scratch / "saved.keras");
        std::string expected = Archive(before).read("config.json");
        expected.replace(expected.rfind("\"linear\""), 8, "\"relu\"");
        COMPARE_TEXT(Archive(after).read("config.json"), expected);
        QVERIFY(Archive(after).read("model.weights.h5") == Archive(before).read("model.weights.h5"));
        VERIFY_CONTAINS(messageOf([&] { changed->model->save(changed->source, scratch / "saved.h5", {}); }), ".keras");
        VERIFY_CONTAINS(messageOf([&] { edited(original, "up.filters=3"); }), "Its kernel has the shape");
    }

    void nodesBecomeLayers_data()
    {
        QTest::addColumn<QString>("text");
        QTest::addColumn<QString>("types");
        const QString line = "input x: f32[batch, 2, 7] ";
        const QString image = "input x: f32[1, 2, 5, 6] const w: f32[2, 2, 1, 2] = [1, 2, 3, 4, 5, 6, 7, 8] ";
        QTest::newRow("rank 3") << line + "output y = max_pool(x, order=NCT, size=[2])"
                                << "Permute MaxPooling1D Permute";
        QTest::newRow("only the edges are permuted") << image + "a = conv(x, w, size=[1, 2], after=[0, 1]) b = relu(a) "
                                                                "c = add(b, x) output y = max_pool(c, size=[2, 2])"
                                                     << "Permute Conv2D ReLU Add MaxPooling2D Permute";
        QTest::newRow("a group normalization between windows")
            << image + "a = conv(x, w, size=[1, 2]) const s: f32[2] = [1, 2] n = group_norm(a, s, s, groups=1) "
                       "output y = max_pool(n, size=[2, 2])"
            << "Permute Conv2D GroupNormalization MaxPooling2D Permute";
        QTest::newRow("the largest of the channels")
            << image + "a = max_pool(x, size=[2, 2]) const k: i64[1] = [1] output y = top_k(a, k, axis=1)"
            << "Permute MaxPooling2D ops.TopK Permute";
        QTest::newRow("a resize with its channels first")
            << image + "const s: f32[4] = [1, 1, 2, 2] output y = resize(x, _, s)" << "UpSampling2D";
        QTest::newRow("zeros") << image + "output y = conv(x, w, size=[1, 2], before=[0, 1])"
                               << "Permute ZeroPadding2D Conv2D Permute";
        QTest::newRow("minus infinity") << line + "output y = max_pool(x, order=NCT, size=[3], before=[2])"
                                        << "Permute ops.Pad MaxPooling1D Permute";
        QTest::newRow("cells that don't count") << line + "output y = average_pool(x, order=NCT, size=[3], before=[2])"
                                                << "Permute ZeroPadding1D AveragePooling1D ops.Multiply Permute";
        QTest::newRow("a border") << image + "output y = conv(x, w, size=[1, 2], before=[1, 0], border=edge)"
                                  << "Permute ops.Take Conv2D Permute";
        QTest::newRow("a vector along another axis than the last")
            << "input x: f32[1, 2, 2] const b: f32[2, 1] = [1, 2] output y = add(x, b)" << "ops.Negative ops.Subtract";
    }

    void nodesBecomeLayers()
    {
        QFETCH(QString, text);
        QFETCH(QString, types);
        const Graph graph = graphOf(text.toStdString());
        const Scratch scratch;
        QVERIFY(keras_format::writeCanonical(graph, scratch / "model.keras").empty());
        const auto written = openFile(scratch / "model.keras");
        COMPARE_TEXT(typesOf(written->source), types.toStdString());
        COMPARE_TEXT(written->source.body().outputs[0].name, "y");
        COMPARE_TEXT(differences(runGraph(written->canonical), runGraph(graph)), "");
    }

    void writingKeepsRangeAndAccuracy_data()
    {
        QTest::addColumn<QString>("text");
        QTest::addColumn<double>("x");
        QTest::addColumn<double>("y");
        QTest::newRow("length") << "input x: f16[1, 4] const a: i64[1] = [1] output y = reduce_l2(x, a)" << 300.0
                                << 600.0;
        QTest::newRow("root mean square")
            << "input x: f16[1, 1] const s: f16[1] = [2] output y = rms_norm(x, s)" << 300.0 << 2.0;
        QTest::newRow("statistics") << "input x: f16[1, 1] const a: f32[1] = [1] const v: f32[1] = [1000000] "
                                       "output y = batch_norm(x, a, a, a, v)"
                                    << 2001.0 << 3.0;
        QTest::newRow("a product of integers") << "input x: i32[1, 1] output y = matmul(x, x)" << 4097.0 << 16785409.0;
        // (2³⁰ + 1)² is 2⁶⁰ + 2³¹ + 1, whose last bit float64 would lose.
        QTest::newRow("a product that wraps")
            << "input x: i32[1, 1] output y = matmul(x, x)" << 1073741825.0 << -2147483647.0;
        QTest::newRow("a product of bytes")
            << "input x: u8[1, 301] c = cast(x, to=i32) p = matmul(c, c, transpose_b=true) "
               "const m: i32[] = [100] r = mod(p, m) output y = cast(r, to=u8)"
            << 255.0 << 25.0;
        QTest::newRow("a real power of integers")
            << "input x: i32[1, 1] const e: f32[] = [1] output y = pow(x, e)" << 16777217.0 << 16777217.0;
        QTest::newRow("the smallest unsigned integer")
            << "input x: u8[1, 1] const z: u8[1, 1] = [0] c = concat(x, z, axis=1) const k: i64[1] = [1] "
               "output y = top_k(c, k, largest=false)"
            << 7.0 << 0.0;
        QTest::newRow("a sum that wraps")
            << "input x: u8[1, 2] const a: i64[1] = [1] output y = reduce_sum(x, a)" << 200.0 << 144.0;
    }

    void writingKeepsRangeAndAccuracy()
    {
        QFETCH(QString, text);
        QFETCH(double, x);
        QFETCH(double, y);
        const Graph graph = graphOf(text.toStdString());
        const Scratch scratch;
        keras_format::writeCanonical(graph, scratch / "model.keras");
        const TensorInfo& input = graph.info(graph.body().inputs[0]);
        const Tensor values =
            Tensor::of(*input.dims(), std::vector(static_cast<size_t>(elementCount(*input.dims())), x));
        const Tensor result =
            runGraph(openFile(scratch / "model.keras")->canonical, {{"x", values.cast(input.type)}})[0];
        QCOMPARE(result.type(), input.type);
        QCOMPARE(result.reals(), std::vector{y});
    }

    void eachNodeThatCantBeWrittenIsNamed()
    {
        const Scratch scratch;
        const Graph graph = graphOf("input x: f32[1, 4] output a = non_zero(x) @ first "
                                    "output b = arg_max(x, last_of_equal=true) @ second");
        const std::string message = messageOf([&] { keras_format::writeCanonical(graph, scratch / "model.keras"); });
        VERIFY_CONTAINS(message.c_str(), "\"first\"");
        VERIFY_CONTAINS(message.c_str(), "\"second\"");
        QVERIFY(!std::filesystem::exists(scratch / "model.keras"));
        const Graph wide = graphOf("input x: u64[1, 4] output y = add(x, x)");
        VERIFY_CONTAINS(messageOf([&] { keras_format::writeCanonical(wide, scratch / "model.keras"); }), "uint64");
        const Graph padded = graphOf("input x: i64[1, 4] const pads: i64[4] = [0, 1, 0, 0] "
                                     "const fill: i64[] = [9007199254740993] output y = pad(x, pads, fill)");
        VERIFY_CONTAINS(messageOf([&] { keras_format::writeCanonical(padded, scratch / "model.keras"); }), "53 bits");
        const auto notices = keras_format::writeCanonical(
            graphOf(doubleQuoted("input 'a/b': f32[1, 4] output y = relu('a/b')")), scratch / "model.keras");
        VERIFY_CONTAINS(join(notices, ""), "\"a_b\"");
    }
};

QTEST_GUILESS_MAIN(KerasTest)
#include "keras_test.moc"
