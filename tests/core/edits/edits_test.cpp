#include "core/edits/carried_edits.h"
#include "core/edits/edit_text.h"
#include "core/edits/editor.h"
#include "core/formats/arrays/tensor_files.h"
#include "core/model/edit_effect.h"
#include "core/model/saving.h"
#include "core/support/text.h"
#include "tests/support/onnx_fixtures.h"

using namespace axiscope;
using namespace axiscope::testing;

namespace {

using Opened = std::shared_ptr<const Analysis>;

Path dataPath(const std::string& name)
{
    return sourcePath("tests/data/edits") / name;
}

/// `typed` has one edit on each line, or several with spaces between them.
std::vector<Edit> editsOf(const Opened& unedited, std::string typed)
{
    std::ranges::replace(typed, '\n', ' ');
    Editor editor(unedited->bound, unedited->source, toolbox().dialects);
    std::vector<Edit> edits;
    for (std::string text : split(trimmed(typed), ' ')) {
        if (const size_t path = text.find(".values="); path != std::string::npos)
            text = text.substr(0, path) + ".values=" + dataPath(text.substr(path + 8)).string();
        for (const Edit& edit : parseEdits(editor.graph(), text))
            editor.apply(edits.emplace_back(edit));
    }
    return edits;
}

Opened edited(const Opened& unedited, const std::string& typed)
{
    return withEdits(unedited, editsOf(unedited, typed), toolbox().dialects);
}

std::string typesOf(const Graph& graph)
{
    return join(graph.nodesOf(), " ", [&](NodeId id) { return graph.node(id).op.name(); });
}

std::vector<double> valuesOn(const Opened& analysis, const std::vector<float>& x)
{
    return runGraph(analysis->canonical, {{"x", Tensor::of({1, 1, std::ssize(x)}, x)}}).front().reals();
}

/// Whether both graphs share each node, each variable and the main body.
bool holdsSameItems(const Graph& a, const Graph& b)
{
    bool same = &a.body() == &b.body();
    for (const Graph* graph : {&a, &b}) {
        graph->forEachNode([&](const Node& node) { same = same && a.find(node.id) == b.find(node.id); });
        graph->forEachVariable([&](const Variable& one) { same = same && a.find(one.id) == b.find(one.id); });
    }
    return same;
}

} // namespace

class EditsTest : public QObject {
    Q_OBJECT

    Scratch scratch_;

    Opened onnxOf(const std::string& text) const { return openFile(writeModel(scratch_, onnxModel(text))); }
    /// A window of three cells that takes the maximum of five.
    Opened pooling(const std::string& attributes = "") const
    {
        return onnxOf("g (float[1, 1, 5] x) => (float[1, 1, n] y) { y = MaxPool <kernel_shape = [3]" + attributes +
                      "> (x) }");
    }
    Opened savedAgain(const Opened& analysis, const std::string& name = "saved.onnx") const
    {
        saveModel(*analysis, scratch_ / name);
        return openFile(scratch_ / name);
    }

private Q_SLOTS:
    /// The answers are those of each model's own framework, for the file that was saved with these edits.
    void frameworksAgree_data()
    {
        QTest::addColumn<QString>("trial");
        for (const auto& entry : std::filesystem::directory_iterator(dataPath(""))) {
            if (entry.path().extension() == ".txt")
                QTest::newRow(entry.path().stem().c_str()) << entry.path().stem().c_str();
        }
    }

    void frameworksAgree()
    {
        QFETCH(QString, trial);
        const std::string name = trial.toStdString();
        const std::string model = name.substr(0, name.rfind('.'));
        const NamedTensors answers = readTensors(dataPath(name + ".npz"));
        const Opened changed = edited(openFile(dataPath(model)), InputFile(dataPath(name + ".txt")).readAll());
        for (const Opened& analysis : {changed, savedAgain(changed, name + Path(model).extension().string())}) {
            const Graph& graph = analysis->canonical;
            const std::vector<Tensor> outputs =
                runGraph(graph, {{graph.variable(graph.body().inputs.at(0)).name, answers.at("x")}});
            QCOMPARE(outputs.size(), answers.size() - 1);
            for (size_t i = 0; i < outputs.size(); ++i) {
                const Tensor& expected = answers.at(fmt::format("output_{}", i));
                COMPARE_TEXT(differences(outputs[i], expected, 1e-4, 1e-4), "");
                QVERIFY(graph.info(graph.body().outputs[i].variable).shape->back() == expected.dims().back());
            }
            QVERIFY(std::ranges::count(analysis->findings, "declared-shape", &Finding::kind) == 0);
        }
    }

    void savingAddsOnlyWhatTheFormatLacks_data()
    {
        QTest::addColumn<QString>("edits");
        QTest::addColumn<QString>("types");
        QTest::addColumn<QList<double>>("maxima");
        const auto row = [](const char* edits, const char* types, const QList<double>& maxima) {
            QTest::newRow(edits) << edits << types << maxima;
        };
        // The input is -1, -2, -5, -4, -3.
        row("y.padding=1:0", "MaxPool", {-1, -1, -2, -3});
        row("y.padding=1:0 y.border=constant", "Pad MaxPool", {0, -1, -2, -3});
        row("y.padding=0:1 y.border=wrap", "Slice Concat MaxPool", {-1, -2, -3, -1});
        row("y.padding=0:1 y.value=7", "Pad MaxPool", {-1, -2, -3, 7});
        row("y.padding=-1:0", "Slice MaxPool", {-2, -3});
        row("y.stride=3 y.rounding=cover-all", "MaxPool", {-1, -3});
        row("y.kernel=2 y.dilation=3", "MaxPool", {-1, -2});
        row("y.output_size=6", "MaxPool", {-1, -1, -2, -3, -3, -3});
        row("y.stride=3 y.rounding=ceil y.output_size=3", "MaxPool", {-1, -2, -3});
        row("y.padding=1:1 y.pad_node=out", "Pad MaxPool", {-1, -1, -2, -3, -3});
        row("y.padding=1:0 y.border=constant y.pads=0,1", "Pad MaxPool", {-1, -2, -3, 0});
        row("y.padding=0:1 y.border=edge", "MaxPool", {-1, -2, -3, -3});
        row("y.bypass=true", "Identity", {-1, -2, -5, -4, -3});
    }

    void savingAddsOnlyWhatTheFormatLacks()
    {
        QFETCH(QString, edits);
        QFETCH(QString, types);
        QFETCH(QList<double>, maxima);
        const Opened changed = edited(pooling(), edits.toStdString());
        const Opened saved = savedAgain(changed);
        COMPARE_TEXT(typesOf(saved->source), types.toStdString());
        for (const Opened& analysis : {changed, saved})
            QCOMPARE(valuesOn(analysis, {-1, -2, -5, -4, -3}), std::vector(maxima.begin(), maxima.end()));
    }

    void savingSaysWhatItAdded()
    {
        QVERIFY(saveModel(*edited(pooling(), "y.padding=1:0"), scratch_ / "saved.onnx").empty());
        VERIFY_CONTAINS(
            join(saveModel(*edited(pooling(), "y.padding=1:0 y.border=constant"), scratch_ / "saved.onnx"), ""),
            "For \"y\", ONNX has no MaxPool with this window, so a node before it pads its input.");
        VERIFY_CONTAINS(join(saveModel(*openFile(dataPath("module")), scratch_ / "saved.pb"), ""), "frozen GraphDef");
    }

    void paddingMovesOutAndBackWithoutATrace()
    {
        const Opened original = openFile(dataPath("opset19.onnx"));
        const Opened out = edited(original, "conv.pad_node=out");
        COMPARE_TEXT(shapeOf(out->source, "conv_pad"), "1×2×11×10");
        COMPARE_TEXT(differences(runGraph(out->canonical), runGraph(original->canonical), 0, 0), "");
        COMPARE_TEXT(shapeOf(edited(original, "conv.pad_node=out conv_pad.padding=0:0,3:3")->source, "conv_y"),
                     "1×3×7×12");
        saveModel(*edited(original, "conv.pad_node=out conv.pad_node=in"), scratch_ / "back.onnx");
        QVERIFY(InputFile(scratch_ / "back.onnx").readAll() == InputFile(dataPath("opset19.onnx")).readAll());
    }

    void whatIsBypassedOrTakenInLeavesTheFile()
    {
        for (const std::string name : {"opset19.onnx", "flat.pb", "functional3.keras", "functional2.h5", "flat.nnef"}) {
            const Opened original = openFile(dataPath(name));
            const Opened saved = savedAgain(
                edited(original, "scaled.bypass=true pad.padding=1:1,1:1 padded.stride=1 padded.pad_node=in"), name);
            QCOMPARE(saved->source.nodeCount(), original->source.nodeCount() - 2);
        }
    }

    void namesAreSaved()
    {
        for (const std::string name : {"opset19.onnx", "flat.pb", "functional3.keras", "functional2.h5", "flat.nnef"}) {
            const Opened original = openFile(dataPath(name));
            const Opened saved = savedAgain(edited(original, "conv.name=first x.name=picture"), name);
            findNode(saved->source, "first");
            COMPARE_TEXT(saved->source.variable(saved->source.body().inputs[0]).name, "picture");
            COMPARE_TEXT(differences(runGraph(saved->canonical), runGraph(original->canonical), 0, 0), "");
            VERIFY_CONTAINS(messageOf([&] { edited(original, "conv.name=largest"); }), "is taken");
        }
        VERIFY_CONTAINS(messageOf([&] { edited(openFile(dataPath("flat.nnef")), "conv.name=graph"); }), "keywords");
    }

    void oneChangeReachesManyNodes()
    {
        const Opened original = openFile(dataPath("opset19.onnx"));
        QCOMPARE(editsOf(original, "type:Conv.padding=valid").size(), 3U);
        QCOMPARE(editsOf(original, "de*.stride=1").size(), 2U);
        VERIFY_CONTAINS(messageOf([&] { editsOf(original, "type:Gemm.alpha=2"); }), "No node's operator fits");
    }

    void aKernelKeepsItsCentre()
    {
        const Opened original = onnxOf("g (float[1, 1, 5] x) => (float[1, 1, n] y) { w = Constant <value = float[1, 1, "
                                       "3] {1, 10, 100}> () y = Conv (x, w) }");
        QCOMPARE(valuesOn(savedAgain(edited(original, "y.kernel=1")), {1, 2, 3, 4, 5}),
                 std::vector<double>({10, 20, 30, 40, 50}));
        QCOMPARE(valuesOn(savedAgain(edited(original, "y.kernel=5")), {1, 2, 3, 4, 5}), std::vector<double>({432}));
        writeNpy(scratch_ / "w.npy", Tensor::of<double>({1, 1, 2}, {1, -1}));
        QCOMPARE(valuesOn(savedAgain(edited(original, "w.values=" + (scratch_ / "w.npy").string())), {1, 2, 4, 8, 9}),
                 std::vector<double>({-1, -2, -4, -1}));
    }

    void onnxruntimesConvolutionsAreEditedLikeOnnxs()
    {
        const auto fused = [&](const std::string& shape, const std::string& filter, const std::string& call) {
            onnx::ModelProto model = onnxModel(fmt::format("g (float[{}] x) => (float[1, a, b] y) {{ w = Constant "
                                                           "<value = float[{}] {{1, 10, -100}}> () y = {} (x, w) }}",
                                                           shape, filter, call));
            model.mutable_graph()->mutable_node(1)->set_domain("com.microsoft");
            model.mutable_opset_import(1)->set_domain("com.microsoft");
            return openFile(writeModel(scratch_, model));
        };
        const Opened mirrored = savedAgain(edited(fused("1, 1, 3", "1, 1, 3", "FusedConv <activation = \"Relu\">"),
                                                  "type:FusedConv.padding=1:1 y.border=reflect"));
        COMPARE_TEXT(typesOf(mirrored->source), "Constant Pad com.microsoft:FusedConv");
        QCOMPARE(valuesOn(mirrored, {30, 1, 20}), std::vector<double>({201, 0, 101}));
        const Opened narrowed = savedAgain(edited(fused("1, 3, 1", "1, 3, 1", "NhwcConv"), "y.kernel=1"));
        QCOMPARE(runGraph(narrowed->canonical, {{"x", Tensor::of<float>({1, 3, 1}, {1, 2, 3})}}).front().reals(),
                 std::vector<double>({10, 20, 30}));
    }

    void theEffectIsMeasured()
    {
        const Opened original = pooling(", pads = [1, 1]");
        const Opened changed = edited(original, "y.border=constant");
        const Values inputs{{original->source.body().inputs[0], Tensor::of<float>({1, 1, 5}, {-1, -2, -5, -4, -3})}};
        COMPARE_TEXT(describe(effectOnValues(*original, *changed, inputs), *changed).at(0),
                     "The output \"y\" changes by up to 3, where its values reached 3.");
        const Opened broken = edited(original, "y.kernel=8");
        VERIFY_CONTAINS(join(describe(effectOnShapes(*original, *broken), *broken), " "), "This breaks node \"y\"");
    }

    void editsOfAddedNodesAreCarriedOver()
    {
        const Opened from = pooling(", pads = [1, 1]");
        const Opened to = onnxOf("g (float[1, 1, 5] x) => (float[1, 1, n] y) { a = Neg (x) y = MaxPool <kernel_shape = "
                                 "[3], pads = [1, 1]> (a) }");
        const CarriedEdits carried = carryEdits(editsOf(from, "y.pad_node=out y_pad.value=9 x.name=in"), from->source,
                                                to->source, toolbox().dialects);
        QVERIFY(carried.dropped.empty());
        QCOMPARE(runGraph(withEdits(to, carried.kept, toolbox().dialects)->canonical)[0].reals().front(), 9);
    }

    void anEditOfAMissingNodeIsNotCarriedOver()
    {
        const Opened model = pooling(", pads = [1, 1]");
        const Edit ofPad = editsOf(model, "y.pad_node=out y_pad.value=9").back();
        VERIFY_CONTAINS(messageOf([&] { carryEdits({ofPad}, model->source, model->source, toolbox().dialects); }),
                        "names nothing in the model");
    }

    void whatCannotBeIsRefused_data()
    {
        QTest::addColumn<QString>("edits");
        QTest::addColumn<QString>("message");
        const auto row = [](const char* edits, const char* message) { QTest::newRow(edits) << edits << message; };
        row("conv.stride=0", "between 1 and");
        row("conv.stride=1,2,3", "for each of H, W");
        row("largest.pad=1", "It has: kernel_shape");
        row("conv.rounding=up", "cover-all");
        row("conv.output_padding=1", "Only a deconvolution");
        row("conv.count_include_pad=1", "Only an average");
        row("conv.kernel=1000000", "more than");
        row("deconv.border=reflect", "has no border");
        row("deconv.pad_node=out", "No Pad can stand in");
        row("average.pad_node=out", "count_include_pad");
        row("largest.pad_node=out", "no padding");
        row("largest.pad_node=in", "doesn't read a Pad");
        row("pad.value=2 padded.pad_node=in", "pads only with zeros");
        row("pad.padding=same-upper", "A Pad takes amounts");
        row("x.shape=1,2,3", "Give 4 extents");
        row("x.shape=n,,4,4", "is not a shape");
        row("x.shape=n,2x3,4,4", "is not a shape");
        row("conv_y.shape=1,3,4,4", "Only the model's inputs");
        row("x.shape=1,2,h,w conv.stride=2 conv.padding=same-upper conv.border=edge", "fixed shape");
        row("conv_y.values=opset19.onnx.values.npy", "only a constant");
        row("pads.values=opset19.onnx.values.npy", "these values would change");
    }

    void whatCannotBeIsRefused()
    {
        QFETCH(QString, edits);
        QFETCH(QString, message);
        VERIFY_CONTAINS(messageOf([&] { edited(openFile(dataPath("opset19.onnx")), edits.toStdString()); }),
                        message.toStdString());
    }

    void damagedEditsAreRefused()
    {
        const Opened original = openFile(dataPath("opset19.onnx"));
        const auto refusalOf = [&](const EditText& text) {
            return messageOf([&] { withEdits(original, {parseEdit(original->source, text)}, toolbox().dialects); });
        };
        const VariableId filter = variableNamed(original->source, "w").id;
        VERIFY_CONTAINS(refusalOf({static_cast<NodeId>(1'000'000), "padding", "valid"}), "names nothing");
        VERIFY_CONTAINS(refusalOf({.attribute = "values", .value = "float32", .variable = filter}),
                        "the type and the shape");
        VERIFY_CONTAINS(refusalOf({.attribute = "values", .value = "float32 [9] AAAA", .variable = filter}),
                        "don't fill");
    }

    void eachEditReturnsItsChange_data()
    {
        QTest::addColumn<QString>("text");
        for (const char* text : {"conv.stride=2", "conv.kernel=5", "conv.border=wrap", "conv.pads=0,0,2,2",
                                 "conv.pad_node=out", "conv.value=3", "pad.border=edge", "scaled.bypass=true",
                                 "conv.name=first", "x.name=picture", "x.shape=n,2,h,w"})
            QTest::newRow(text) << text;
    }

    void eachEditReturnsItsChange()
    {
        QFETCH(QString, text);
        const Opened original = openFile(dataPath("opset19.onnx"));
        Editor editor(original->bound, original->source, toolbox().dialects);
        const Change change = editor.apply(parseEdits(original->source, text.toStdString()).at(0));
        Graph graph = original->source;
        graph.redo(change);
        QVERIFY(holdsSameItems(graph, editor.graph()) && !holdsSameItems(graph, original->source));
        graph.undo(change);
        QVERIFY(holdsSameItems(graph, original->source));
    }

    void anEditSurvivesItsText_data()
    {
        QTest::addColumn<QString>("attribute");
        QTest::addColumn<QString>("value");
        for (const std::string pair :
             {"alpha 1.0", "alpha nan", "axes [1]", "axes []", "scales 1.0,2.5", "activations [Relu,Tanh]", "mode edge",
              "stride 2", "stride 2,1", "padding 0:1,-1:2", "padding same-lower", "border replicate", "value -inf",
              "value nan", "count_include_pad 1", "pad_node out", "bypass true", "name 7"})
            QTest::newRow(pair.c_str()) << split(pair, ' ')[0].c_str() << split(pair, ' ')[1].c_str();
    }

    void anEditSurvivesItsText()
    {
        QFETCH(QString, attribute);
        QFETCH(QString, value);
        const auto parsed = [&] { return parseNodeAction(attribute.toStdString(), value.toStdString()); };
        COMPARE_TEXT(attributeOf(parsed()), attribute.toStdString());
        COMPARE_TEXT(valueTextOf(parsed()).value(), value.toStdString());
        QVERIFY(parsed() == parsed());
    }

    /// Version 1 of the textual IR stored the override in attributes.
    void anOverrideIsKeptInTextualIr()
    {
        const Opened stored = openFile(dataPath("overridden.axir"));
        for (const Opened& analysis : {stored, savedAgain(stored, "saved.axir")}) {
            QCOMPARE(valuesOn(analysis, {-1, -2, -5, -4, -3}), (std::vector<double>{-1, -2, -3, -1}));
            QVERIFY(hasWindowOverride(analysis->source.node(findNode(analysis->source, "y")).op));
        }
        VERIFY_CONTAINS(InputFile(scratch_ / "saved.axir").readAll(), "override border=wrap");
    }

    void aFileCannotBringEdits()
    {
        const Opened model = pooling(R"(, _edited_stride = "2")");
        QCOMPARE(valuesOn(model, {1, 2, 3, 4, 5}), (std::vector<double>{3, 4, 5}));
        QCOMPARE(valuesOn(savedAgain(model), {1, 2, 3, 4, 5}), (std::vector<double>{3, 4, 5}));
        toolbox().target("axir").write(model->source, scratch_ / "source.axir", {}, {});
        QCOMPARE(valuesOn(openFile(scratch_ / "source.axir"), {1, 2, 3, 4, 5}), (std::vector<double>{3, 4, 5}));
    }

    void anEditWhoseWindowIsGoneIsNotSaved()
    {
        const Opened model = onnxOf("g (float[5] x) => (float[5] y) { y = Relu (x) }");
        Graph graph = model->source;
        Node node = graph.node(graph.nodesOf().front());
        SourceOperator op = *node.op.as<SourceOperator>();
        op.windowOverride = {{WindowSetting::Border, Border::Reflect}};
        node.op = op;
        graph.put(node);
        VERIFY_CONTAINS(messageOf([&] { model->model->save(graph, scratch_ / "gone.onnx", {}); }), "undo the edit");
    }

    void aFailedSaveLeavesTheOldFileWhole()
    {
        const Path target = scratch_.write("old.onnx", "the old file");
        const Opened changed = edited(openFile(dataPath("opset19.onnx")),
                                      "conv.stride=2 conv.padding=same-upper conv.border=edge x.shape=1,2,h,w");
        VERIFY_CONTAINS(messageOf([&] { saveModel(*changed, target); }), "node \"conv\"");
        COMPARE_TEXT(InputFile(target).readAll(), "the old file");
    }
};

QTEST_GUILESS_MAIN(EditsTest)
#include "edits_test.moc"
