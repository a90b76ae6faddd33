#include "tests/support/onnx_fixtures.h"

using namespace axiscope;
using namespace axiscope::testing;

namespace {

/// y = x + [1, -2]. The node's metadata_props is newer than some ONNX libraries.
const std::string text = R"(ir_version: 10
graph {
  node { input: "x" input: "w" output: "y" op_type: "Add" metadata_props { key: "scope" value: "head" } }
  initializer { dims: 2 data_type: 1 name: "w" raw_data: "\000\000\200?\000\000\000\300" }
  input { name: "x" type { tensor_type { elem_type: 1 shape { dim { dim_value: 2 } } } } }
  output { name: "y" type { tensor_type { elem_type: 1 shape { dim { dim_value: 2 } } } } }
}
opset_import { version: 17 }
)";

const std::string json = R"({"irVersion": "10", "opsetImport": [{"version": "17"}], "graph": {
  "node": [{"input": ["x", "w"], "output": ["y"], "opType": "Add",
            "metadataProps": [{"key": "scope", "value": "head"}]}],
  "initializer": [{"dims": ["2"], "dataType": 1, "name": "w", "rawData": "AACAPwAAAMA="}],
  "input": [{"name": "x", "type": {"tensorType": {"elemType": 1, "shape": {"dim": [{"dimValue": "2"}]}}}}],
  "output": [{"name": "y"}]}})";

std::vector<double> resultOf(const Path& model)
{
    return runGraph(openFile(model)->canonical, {{"x", Tensor::of<float>({2}, {10, 20})}}).front().reals();
}

} // namespace

class OnnxTextTest : public QObject {
    Q_OBJECT

    Scratch scratch_;

private Q_SLOTS:
    void theContentDecidesTheForm()
    {
        for (const std::string& form : {text, json, "\xef\xbb\xbf# größe\r" + text, "\xef\xbb\xbf\r\n" + json})
            QCOMPARE(resultOf(scratch_.write("model.onnx", form)), (std::vector{11.0, 18.0}));
    }

    void theNameDecidesWhatIsSaved()
    {
        Path path = scratch_.write("model.txt", text);
        for (const auto& [name, start] :
             {std::pair("a.txt", "ir_version"), {"b.onnx", "\x08"}, {"c.onnxjson", "{"}, {"d.txtpb", "ir_version"}}) {
            const auto analysis = openFile(path);
            path = scratch_ / name;
            analysis->model->save(analysis->source, path, {});
            const std::string saved = InputFile(path).readAll();
            QVERIFY2(saved.starts_with(start) && saved.find("head") != std::string::npos, name);
            QCOMPARE(resultOf(path), (std::vector{11.0, 18.0}));
        }
    }

    void largeWeightsOfABinaryFileGoIntoTheText()
    {
        onnx::ModelProto model = onnxModel("g (float[1, 64] x) => (float[1, 64] y) { y = MatMul (x, w) }");
        addWeights(model, "w", {64, 64});
        const auto binary = openFile(writeModel(scratch_, model));
        binary->model->save(binary->source, scratch_ / "large.txtpb", {});
        COMPARE_TEXT(
            differences(runGraph(openFile(scratch_ / "large.txtpb")->canonical), runGraph(binary->canonical), 0, 0),
            "");
    }

    void aBadTextIsExplained()
    {
        const auto refusal = [&](const std::string& bad) {
            return messageOf([&] { openFile(scratch_.write("bad.onnx", bad)); });
        };
        VERIFY_CONTAINS(refusal("ir_version: 8\ngraph { nod { } }"), "line 2, column");
        VERIFY_CONTAINS(refusal(json.substr(0, 90)), "The JSON is no ONNX model");
        VERIFY_CONTAINS(refusal("<ir_version: 8> g (float x) => (float y) { y = Neg (x) }"), "\"onnxtxt\"");
    }
};

QTEST_GUILESS_MAIN(OnnxTextTest)
#include "onnx_text_test.moc"
