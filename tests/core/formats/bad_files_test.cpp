#include "core/formats/open.h"
#include "core/support/archive.h"
#include "core/support/text.h"
#include "tests/support/onnx_fixtures.h"

using namespace axiscope;
using namespace axiscope::testing;
using namespace std::string_literals;

class BadFilesTest : public QObject {
    Q_OBJECT

    Scratch scratch_;

    std::string zipOf(const std::vector<std::string>& names)
    {
        ArchiveWriter archive(scratch_ / "packed", ArchiveWriter::Kind::StoredZip);
        for (const std::string& name : names)
            archive.add(name, std::string(100, 'x'));
        archive.commit();
        return InputFile(scratch_ / "packed").readAll();
    }

    static std::string answerTo(const Path& path)
    {
        return messageOf([&] { openModel(path, toolbox().formats); });
    }

    /// The findings of error rank, or the refusal.
    static std::string errorsIn(const Path& path)
    {
        std::string errors;
        const std::string refusal = messageOf([&] {
            const auto analysis = openFile(path);
            for (const Finding& finding : analysis->findings)
                errors += finding.rank == Finding::Rank::Error ? "drawn: " + finding.message : "";
        });
        return errors.empty() ? "refused: " + refusal : errors;
    }

private Q_SLOTS:
    void theWrongFileIsNamed_data()
    {
        QTest::addColumn<QByteArray>("contents");
        QTest::addColumn<QString>("answer");
        const auto row = [](const char* name, const std::string& contents, const char* answer) {
            QTest::newRow(name) << QByteArray::fromStdString(contents) << answer;
        };
        const std::string pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 12\n";
        for (const char* name : {"m.onnx", "m.keras", "m.axir", "m.pbtxt", "graph.nnef"})
            row(name, pointer, "git lfs pull");
        row("page.h5", "\xEF\xBB\xBF\n\n<!DOCTYPE html><html>", "a web page");
        row("denied.onnx", "<?xml version='1.0'?><Error><Code>AccessDenied</Code></Error>", "error message");
        row("zeros.onnx", std::string(5000, '\0'), "has not finished");
        const std::string checkpoint = zipOf({"m/data.pkl", "m/data/0", "m/version"});
        row("m.pth", checkpoint, "PyTorch checkpoint");
        row("m.bin", checkpoint, "torch.export.save");
        row("cut.pth", checkpoint.substr(0, 200), "truncated");
        row("m.pt", zipOf({"m/data.pkl", "m/constants.pkl"}), "TorchScript");
        row("old.pth", "\x80\x02\x8a\x0al\xfc\x9c", "never loads");
        row("m.zip", zipOf({"README", "nets/small.onnx"}), "open \"nets/small.onnx\"");
        row("m.npz", zipOf({"conv1/W.npy"}), "axiscope_chainer.py");
        // Its first byte is one that an ONNX file may start with.
        row("m.safetensors", "\x08\x01\0\0\0\0\0\0{\"w\":{}}"s, "weights but no graph");
        row("m.tflite", "\x1c\0\0\0TFL3\x14\0"s, "TensorFlow Lite");
        row("config.json", "{\"architectures\": [], \"model_type\": \"bert\"}", "Hugging Face");
        for (const char* name : {"variables.index", "variables.data-00000-of-00001"})
            row(name, InputFile(sourcePath("tests/data/tensorflow/module/variables") / name).readAll(),
                "TensorFlow checkpoint");
        for (const char* name : {"apart.weights.h5", "sharded.weights.json"})
            row(name, InputFile(sourcePath("tests/data/keras") / name).readAll(), "--weights");
        row("lesson.axiscope", "{\"axiscope\": 1}", "a workspace");
    }

    void theWrongFileIsNamed()
    {
        QFETCH(QByteArray, contents);
        QFETCH(QString, answer);
        VERIFY_CONTAINS(answerTo(scratch_.write(QTest::currentDataTag(), contents.toStdString())),
                        answer.toStdString());
    }

    void aFolderNamesItsModels()
    {
        scratch_.write("download/notes.txt", "x");
        VERIFY_CONTAINS(answerTo(scratch_.write("download/net.onnx", "x").parent_path()), "such as \"net.onnx\"");
    }

    void aCutOffDownloadSaysSo_data()
    {
        QTest::addColumn<QString>("file");
        for (const char* file : {"pairs/lenet/b.onnx", "pairs/lenet/a.h5", "keras/stacked-3.keras", "keras/apart.json",
                                 "keras/forked-3.keras", "tensorflow/layers.pb", "tensorflow/module/saved_model.pb",
                                 "chainer/version1.chainer", "tflite/layers.tflite"})
            QTest::newRow(file) << file;
    }

    void aCutOffDownloadSaysSo()
    {
        QFETCH(QString, file);
        const Path whole = sourcePath("tests/data") / file.toStdString();
        const std::string bytes = InputFile(whole).readAll();
        for (const size_t percent : {30, 60, 95}) {
            const std::string answer = answerTo(
                scratch_.write("cut" + whole.extension().string(), bytes.substr(0, bytes.size() * percent / 100)));
            VERIFY_CONTAINS(answer.c_str(), "truncated");
        }
    }

    void weightsThatArePointersSaySo()
    {
        for (const auto& [folder, model, weights] :
             {std::tuple("onnx/external_weight_files", "model.onnx", "w0"),
              {"tensorflow/module", "saved_model.pb", "variables/variables.index"},
              {"tensorflow/session", "saved_model.pb", "variables/variables.data-00000-of-00001"}}) {
            const Scratch copy;
            std::filesystem::copy(sourcePath("tests/data") / folder, copy / "m",
                                  std::filesystem::copy_options::recursive);
            copy.write("m/"s + weights, "version https://git-lfs.github.com/spec/v1\n");
            VERIFY_CONTAINS(errorsIn(copy / "m" / model), "drawn: \""s + weights + "\" is a Git LFS pointer");
        }
    }

    void brokenGraphsAreDiagnosed_data()
    {
        QTest::addColumn<QByteArray>("contents");
        QTest::addColumn<QString>("outcome");
        QTest::addColumn<QString>("cause");
        const auto row = [](const char* name, const std::string& contents, const char* outcome, const char* cause) {
            QTest::newRow(name) << QByteArray::fromStdString(contents) << outcome << cause;
        };
        const Dims usual{1, 1, 4, 4};
        const Dims vast(3, int64_t{1} << 40);
        const Dims deep(33, 1);
        const char* cycle = "depends on its own result";
        const char* stride = "stride must be between 1 and";

        const auto onnx = [](const Dims& dims, const char* nodes) {
            return onnxModel(fmt::format("g (float[{}] x) => (float[] y) {{ {} }}", join(dims, ","), nodes));
        };
        row("cycle.onnx", onnx(usual, "a = Add(x, y) y = Relu(a)").SerializeAsString(), "drawn", cycle);
        row("dangling.onnx", onnx(usual, "y = Add(x, ghost)").SerializeAsString(), "drawn", "nothing produces");
        row("stride.onnx", onnx(usual, "y = MaxPool<kernel_shape=[2,2], strides=[0,0]>(x)").SerializeAsString(),
            "drawn", stride);
        row("vast.onnx", onnx(vast, "y = Relu(x)").SerializeAsString(), "drawn", "no tensor can have");
        row("deep.onnx", onnx(deep, "y = Relu(x)").SerializeAsString(), "refused", "at most 32");
        auto lacking = onnx(usual, "y = Add(x, w)");
        addWeights(lacking, "w", {4, 4}).set_raw_data("1234");
        row("short.onnx", lacking.SerializeAsString(), "drawn", "has 4 bytes, but its shape needs 64");

        const auto graphDef = [](const Dims& dims, const char* nodes) {
            return fmt::format("node {{ name: 'x' op: 'Placeholder' attr {{ key: 'dtype' value {{ type: DT_FLOAT }} }} "
                               "attr {{ key: 'shape' value {{ shape {{ dim {{ size: {} }} }} }} }} }} {}",
                               join(dims, " } dim { size: "), nodes);
        };
        const char* relu = "node { name: 'y' op: 'Relu' input: 'x' }";
        row("cycle.pbtxt",
            graphDef(usual, "node { name: 'a' op: 'Add' input: ['x', 'a'] } node { name: 'y' op: 'Relu' input: 'a' }"),
            "drawn", cycle);
        row("dangling.pbtxt", graphDef(usual, "node { name: 'y' op: 'Add' input: ['x', 'ghost'] }"), "drawn",
            "nothing produces");
        row("vast.pbtxt", graphDef(vast, relu), "drawn", "no tensor can have");
        row("deep.pbtxt", graphDef(deep, relu), "refused", "at most 32");

        const auto nnef = [](const Dims& dims, const char* body) {
            return fmt::format("version 1.0; fragment f(a: tensor<scalar>) -> (b: tensor<scalar>) {{ b = f(a); }} "
                               "graph g(x) -> (y) {{ x = external(shape = [{}]); {} }}",
                               join(dims, ", "), body);
        };
        row("cycle.nnef", nnef(usual, "y = add(x, y);"), "drawn", "y is used before anything is assigned");
        row("dangling.nnef", nnef(usual, "y = add(x, ghost);"), "drawn", "nothing produces");
        row("misspelled.nnef", nnef(usual, "y = max_pool(x, size = sise);"), "refused", "sise is used before");
        row("stride.nnef", nnef(usual, "y = max_pool(x, size = [1,1,2,2], stride = [1,1,0,0]);"), "drawn", stride);
        row("vast.nnef", nnef(vast, "y = relu(x);"), "drawn", "no tensor can have");
        row("endless.nnef", nnef(usual, "y = f(x);"), "refused", "more than 500 deep");

        const auto keras = [](const Dims& dims, const char* source, int step) {
            std::string text = fmt::format(
                "{{'class_name': 'Functional', 'config': {{'layers': [{{'class_name': 'InputLayer', 'name': 'x', "
                "'config': {{'name': 'x', 'batch_shape': [{}]}}}}, {{'class_name': 'MaxPooling2D', 'name': 'y', "
                "'config': "
                "{{'name': 'y', 'pool_size': 1, 'strides': {}}}, 'inbound_nodes': [[['{}', 0, 0]]]}}], "
                "'input_layers': [['x', 0, 0]], 'output_layers': [['y', 0, 0]]}}}}",
                join(dims, ", "), step, source);
            std::ranges::replace(text, '\'', '"');
            return text;
        };
        row("cycle.json", keras(usual, "y", 1), "drawn", cycle);
        row("dangling.json", keras(usual, "ghost", 1), "drawn", "\"ghost\", which nothing produces");
        row("stride.json", keras(usual, "x", 0), "drawn", stride);
        row("vast.json", keras({1, vast[0], vast[0], 1}, "x", 1), "drawn", "no tensor can have");
    }

    void brokenGraphsAreDiagnosed()
    {
        QFETCH(QByteArray, contents);
        QFETCH(QString, outcome);
        QFETCH(QString, cause);
        const std::string errors = errorsIn(scratch_.write(QTest::currentDataTag(), contents.toStdString()));
        QVERIFY2(errors.starts_with(outcome.toStdString()), errors.c_str());
        VERIFY_CONTAINS(errors.c_str(), cause.toStdString());
    }
};

QTEST_GUILESS_MAIN(BadFilesTest)
#include "bad_files_test.moc"
