#include "core/support/text.h"
#include "tests/support/tensorflow_fixtures.h"

using namespace axiscope;
using namespace axiscope::testing;
using namespace axiscope::testing::tensorflow;

class TensorFlowReadingTest : public QObject {
    Q_OBJECT

    Scratch scratch_;

private Q_SLOTS:
    void weightsAreNotNodesAndCallsAreExpanded()
    {
        COMPARE_TEXT(operatorsOf(openText(smallNetwork())->source), "Conv2D MaxPool AvgPool");
        const Opened module = openGraph(dataPath("module/saved_model.pb"));
        COMPARE_TEXT(endsOf(module->source), "image,words > features,states");
        COMPARE_TEXT(shapeOf(module->source, "block/conv"), "batch×3×3×4");
        COMPARE_TEXT(shapeOf(module->source, "block_2/conv"), "batch×2×2×4");
        QVERIFY(operatorsOf(module->source).find("Variable") == std::string::npos);
    }

    void aFunctionNamesTheOutputsOfItsNodes()
    {
        const Opened analysis = openText(
            node("file", "Placeholder", {}, attribute("dtype", "type: DT_STRING")) + node("y", "f", {"file"}) +
            "library { function { signature { name: 'f' input_arg { name: 'a' } output_arg { name: 'b' } } "
            "node_def { name: 'wav' op: 'DecodeWav' input: 'a' } ret { key: 'b' value: 'wav:sample_rate:0' } } }");
        QCOMPARE(analysis->source.info(analysis->source.body().outputs.front().variable).type, ElementType::Int32);
    }

    void aSignatureCanBeChosen()
    {
        const Opened embed = openGraph(dataPath("module"), {.signature = "embed"});
        COMPARE_TEXT(join(embed->model->signatures, ","), "serving_default,embed");
        COMPARE_TEXT(endsOf(embed->source), "words > output_0");
        VERIFY_CONTAINS(messageOf([] { openGraph(dataPath("module"), {.signature = "other"}); }),
                        "\"serving_default\", \"embed\"");
    }

    void endsCanBeChosen()
    {
        const Opened cut = openText(smallNetwork(), {.inputs = {"conv:0"}, .outputs = {"max"}});
        COMPARE_TEXT(endsOf(cut->source), "conv > max");
        COMPARE_TEXT(operatorsOf(cut->source), "MaxPool");
        COMPARE_TEXT(shapeOf(cut->source, "conv"), "1×3×3×2");
        COMPARE_TEXT(endsOf(openText(smallNetwork(), {.outputs = {"mean", "conv"}})->source), "x > mean,conv");
        VERIFY_CONTAINS(messageOf([&] { openText(smallNetwork(), {.outputs = {"Con"}}); }), "It has: \"conv\"");
    }

    void nodesMayComeInAnySequence()
    {
        const Opened analysis = openText(node("y", "Neg", {"a:0", "^wait"}) + node("wait", "NoOp", {"^x"}) +
                                         node("a", "Abs", {"x"}) + placeholder("x", {-1, 2}));
        COMPARE_TEXT(endsOf(analysis->source), "x > y");
        COMPARE_TEXT(shapeOf(analysis->source, "y"), "batch×2");
        COMPARE_TEXT(analysis->source.node(findNode(analysis->source, "#2")).name, "a");
    }

    void aShortListGoesOnWithItsLastValue()
    {
        const Opened analysis = openText(constant("a", "DT_INT32", {4}, "int_val: [7, -1]") +
                                         constant("b", "DT_INT32", {4}, "") + node("y", "AddV2", {"a", "b"}));
        QCOMPARE(runGraph(analysis->canonical).front().integers(), (Dims{7, -1, -1, -1}));
    }

    void textIsReadAsPeopleSaveIt()
    {
        const std::string expected = textOf(openText(smallNetwork())->source);
        for (const std::string lineEnd : {"\r\n", "\r"})
            COMPARE_TEXT(
                textOf(openText("\xef\xbb\xbf# größe" + lineEnd + join(split(smallNetwork(), '\n'), lineEnd))->source),
                expected);
        VERIFY_CONTAINS(messageOf([&] { openText("node {\n  nmae: 'x' }"); }), "line 2, column");
        VERIFY_CONTAINS(messageOf([&] { openText(smallNetwork() + placeholder("x", {})); }),
                        "Two nodes are named \"x\"");
    }

    void formatsAreToldApartByContent()
    {
        const std::string onnx = InputFile(sourcePath("resources/samples/sample.onnx")).readAll();
        COMPARE_TEXT(openGraph(scratch_.write("saved_model.pb", onnx))->model->format.name, "onnx");
        // IR version 1 and a producer's name start as a SavedModel does.
        COMPARE_TEXT(openGraph(scratch_.write("old.pb", "\x08\x01\x12\x02me" + onnx))->model->format.name, "onnx");
        COMPARE_TEXT(
            openGraph(scratch_.write("graph.onnx", InputFile(dataPath("layers.pb")).readAll()))->model->format.name,
            "tensorflow");
        createFolder(scratch_ / "empty");
        VERIFY_CONTAINS(messageOf([&] { openGraph(scratch_ / "empty"); }), "saved_model.pb");
    }
};

QTEST_GUILESS_MAIN(TensorFlowReadingTest)
#include "tensorflow_reading_test.moc"
