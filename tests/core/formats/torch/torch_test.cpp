#include "core/formats/arrays/tensor_files.h"
#include "core/formats/torch/read/metadata.h"
#include "core/formats/torch/read/pickle.h"
#include "core/formats/torch/read/sizes.h"
#include "core/lowering/window_choice.h"
#include "core/model/saving.h"
#include "core/reference/operator_help.h"
#include "core/support/archive.h"
#include "core/support/text.h"
#include "tests/support/answers.h"

using namespace axiscope;
using namespace axiscope::testing;
using namespace std::string_literals;

namespace {

const Path samples = sourcePath("tests/data/torch");
const Path classifier = samples / "saved-by-2.14/default.pt2";

/// Holds a graph against what eager PyTorch computed, which is in the folder's answers.npz.
std::string wrongIn(const Graph& graph, const Path& folder)
{
    NamedTensors inputs = readTensors(folder / "answers.npz");
    std::vector<Tensor> expected;
    while (auto answer = inputs.extract(fmt::format("output_{}", expected.size())))
        expected.push_back(answer.mapped());
    return differences(runGraph(graph, inputs), expected);
}

/// A copy of the archive, with the first `old` in the entry whose name has this ending replaced.
Path changed(const Scratch& scratch, const Path& model, const std::string& ending, const std::string& old,
             const std::string& fresh)
{
    const Archive archive(std::make_shared<const InputFile>(model));
    ArchiveWriter writer(scratch / "changed", ArchiveWriter::Kind::StoredZip);
    for (const ArchiveEntry& entry : archive.entries()) {
        std::string bytes = archive.read(entry.name);
        writer.add(entry.name,
                   entry.name.ends_with(ending) ? bytes.replace(bytes.find(old), old.size(), fresh) : bytes);
    }
    writer.commit();
    return scratch / "changed";
}

const Node& nodeNamed(const Graph& graph, const std::string& name)
{
    return graph.node(findNode(graph, name));
}

std::string messagesOf(const Analysis& analysis, const std::string& kind)
{
    return join(analysis.findings, "", [&](const Finding& one) { return one.kind == kind ? one.message + "\n" : ""; });
}

} // namespace

class TorchTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void givesPyTorchsAnswers_data()
    {
        QTest::addColumn<QString>("path");
        for (const auto& entry : std::filesystem::recursive_directory_iterator(samples)) {
            if (entry.path().extension() == ".pt2")
                QTest::newRow(entry.path().lexically_relative(samples).c_str()) << entry.path().c_str();
        }
    }

    void givesPyTorchsAnswers()
    {
        QFETCH(QString, path);
        const Path model = path.toStdString();
        const auto analysis = openFile(model);
        for (const char* kind : {"unsupported-operator", "broken-node", "declared-shape"})
            COMPARE_TEXT(messagesOf(*analysis, kind), "");
        COMPARE_TEXT(wrongIn(analysis->canonical, model.parent_path()), "");
        const Graph optimized = runPasses(analysis->canonical, toolbox().passes);
        COMPARE_TEXT(wrongIn(optimized, model.parent_path()), "");

        const Scratch scratch;
        toolbox().target("onnx").write(optimized, scratch / "exported.onnx", {}, {});
        COMPARE_TEXT(wrongIn(openFile(scratch / "exported.onnx")->canonical, model.parent_path()), "");
        const Path text = scratch.write("source.axir", textOf(analysis->source));
        COMPARE_TEXT(wrongIn(openFile(text)->canonical, model.parent_path()), "");
    }

    void aNodeKnowsItsModuleAndItsLine()
    {
        const auto analysis = openFile(samples / "saved-by-2.6/default.pt2");
        const Node& node = nodeNamed(analysis->source, "conv2d");
        const std::vector<ModuleName>& modules = analysis->model->modules.at(node.id);
        QCOMPARE(modules.size(), 1);
        COMPARE_TEXT(modules[0].name + " " + modules[0].type, "conv Conv2d");
        COMPARE_TEXT(codeLineOf(node).value().place(), "model.py, line 22");
        VERIFY_CONTAINS(codeLineOf(node).value().text, "self.conv(x - self.mean)");

        const std::string inLibrary =
            "  File \"lib/site-packages/torch/nn/modules/conv.py\", line 5, in forward\n    b\n";
        const std::string own = "File \"torch_nets/net.py\", line 9, in forward\n    a\n";
        COMPARE_TEXT(torch_format::codeLineIn(inLibrary + own + inLibrary).value().text, "a");
        COMPARE_TEXT(torch_format::codeLineIn(inLibrary).value().text, "b");
    }

    void sizesKeepTheirFormulasAndRanges()
    {
        const Extent size = torch_format::evaluated(
            "Add(FloorDiv(Symbol('s0', positive=True, integer=True), Integer(2)), Mul(Integer(-1), Integer(3)))");
        QCOMPARE(size.substituted({{"s0", 11}}).number(), 2);
        QCOMPARE(torch_format::evaluated("(((-2) + 7) % 2) != 0 and max(1, 7 // 2)*2 == 6").number(), 1);
        QVERIFY(!torch_format::evaluated("CeilToInt(Symbol('s0'))").isKnown());
        QVERIFY(!torch_format::evaluated(std::string(5000, '(') + "1").isKnown());

        const Path model = samples / "sizes/default.pt2";
        VERIFY_CONTAINS(messagesOf(*openFile(model), "size-conditions"), "x.shape[2] <= 50");
        const auto brokenAt = [&](int64_t length) {
            return messagesOf(*openFile(model, {.inputs = {{"x", {2, 3, length}}, {"y", {2, 3, 2}}}}), "broken-node");
        };
        COMPARE_TEXT(brokenAt(14), "");
        VERIFY_CONTAINS(brokenAt(51), "holds only where x.shape[2] <= 50");
    }

    void changedBuffersAreNoted()
    {
        for (const char* file : {"default.pt2", "decomposed.pt2"})
            VERIFY_CONTAINS(messagesOf(*openFile(samples / "in_place" / file), "changes-state"), "\"count\"");
        VERIFY_CONTAINS(messagesOf(*openFile(samples / "hidden_writes/default.pt2"), "changes-state"), "running_mean");
        COMPARE_TEXT(messagesOf(*openFile(classifier), "changes-state"), "");
    }

    /// No table may be built for an extent that is only declared.
    void aVastInputOpens()
    {
        const Scratch scratch;
        const auto withHeight = [&](const std::string& sample, const std::string& height) {
            const std::string start = R"("x": {"dtype": 7, "sizes": [{"as_int": 1}, {"as_int": 2}, {"as_int": )";
            return openFile(
                changed(scratch, samples / sample / "default.pt2", "/model.json", start + "6", start + height));
        };
        const auto resized = withHeight("windows", "1099511627776");
        // PyTorch rounds 2⁴⁰ · 1.7 and 7 · 0.6 down.
        COMPARE_TEXT(shapeOf(resized->source, "_upsample_nearest_exact2d_1"), "1×2×1869169767219×4");
        VERIFY_CONTAINS(messagesOf(*resized, "unsupported-operator"), "too long for float32");
        COMPARE_TEXT(shapeOf(withHeight("gradients", "1099511627776")->source, "avg_pool2d_backward"),
                     "1×2×1099511627776×7");
    }

    void whatIsNotUnderstoodIsUnsupported_data()
    {
        QTest::addColumn<QString>("old");
        QTest::addColumn<QString>("fresh");
        QTest::addColumn<QString>("message");
        QTest::newRow("operator") << "aten.relu_.default" << "mine.relu_.default" << "the operator mine.relu_";
        QTest::newRow("attribute") << "\"ceil_mode\"" << "\"round_up\"" << "the attribute \"round_up\"";
        QTest::newRow("input") << R"("name": "bias")" << R"("name": "offset")" << "the argument \"offset\"";
        QTest::newRow("kind") << R"({"as_ints": [2, 2]})" << R"({"as_int_lists": [[2]]})" << "stride=";
    }

    void whatIsNotUnderstoodIsUnsupported()
    {
        QFETCH(QString, old);
        QFETCH(QString, fresh);
        QFETCH(QString, message);
        const Scratch scratch;
        const auto analysis =
            openFile(changed(scratch, classifier, "/model.json", old.toStdString(), fresh.toStdString()));
        VERIFY_CONTAINS(messagesOf(*analysis, "unsupported-operator"), message.toStdString());
    }

    void aProductWithAnAlphaOfZeroIsUnsupported()
    {
        const Scratch scratch;
        const std::string alpha = R"("name": "alpha", "arg": {"as_int": )";
        const Path model =
            changed(scratch, samples / "infinities/default.pt2", "/model.json", alpha + "2", alpha + "0");
        VERIFY_CONTAINS(messagesOf(*openFile(model), "unsupported-operator"), "baddbmm with alpha=0");
    }

    void anEditedPaddingIsSavedInAnotherFormat()
    {
        const auto unedited = openFile(samples / "windows/default.pt2");
        const auto outputsWith = [&](const std::string& padding) {
            return runGraph(withTypedEdits(unedited, {{"conv2d", "padding", padding}})->canonical).at(0);
        };
        // PyTorch's "same" puts the odd cell of the 2×3 kernel last, and its columns are dilated by 2.
        const Tensor same = runGraph(unedited->canonical).at(0);
        COMPARE_TEXT(differences(outputsWith("0:1,2:2"), same), "");
        QVERIFY(!differences(outputsWith("1:0,2:2"), same).empty());
        QCOMPARE(outputsWith("1:1,0:0").dims(), (Dims{1, 3, 7, 3}));

        const Scratch scratch;
        const auto edited = withTypedEdits(unedited, {{"conv2d", "padding", "1:1,0:0"}});
        VERIFY_CONTAINS(messageOf([&] { saveOrExport(*edited, toolbox(), {}, scratch / "saved.pt2"); }),
                        "another format");
        saveOrExport(*edited, toolbox(), {}, scratch / "saved.onnx");
        COMPARE_TEXT(differences(runGraph(openFile(scratch / "saved.onnx")->canonical).at(0), outputsWith("1:1,0:0")),
                     "");
    }

    void everyWindowTakesEdits()
    {
        const auto unedited = openFile(samples / "windows/default.pt2");
        for (const auto& [name, setting, value] :
             std::vector<std::array<std::string, 3>>{{"conv2d_1", "padding", "same-upper"},
                                                     {"conv2d_1", "border", "reflect"},
                                                     {"conv2d_1", "kernel", "5,5"},
                                                     {"conv2d_2", "padding", "0:1,0:1"},
                                                     {"conv_transpose2d", "padding", "0:1,0:1"},
                                                     {"conv_transpose2d", "output_padding", "0,1"},
                                                     {"max_pool2d", "padding", "0:1,0:1"},
                                                     {"max_pool2d", "padding", "2:2,2:2"},
                                                     {"max_pool2d", "border", "constant"},
                                                     {"max_pool2d", "rounding", "cover-all"},
                                                     {"getitem", "padding", "0:1,0:1"},
                                                     {"avg_pool2d", "border", "ignore"},
                                                     {"avg_pool2d", "padding", "same-lower"},
                                                     {"avg_pool2d", "dilation", "2,2"},
                                                     {"im2col", "padding", "0:1,0:1"}}) {
            const ModelSnapshot edited(withTypedEdits(unedited, {{name, setting, value}}));
            const WindowChoice window = WindowChoice::of(edited.windowOf(nodeNamed(edited.graph(), name)).value());
            COMPARE_TEXT(name + window.get(findWindowSetting(setting).value()).toString(), name + value);
        }
        VERIFY_CONTAINS(messageOf([&] { withTypedEdits(unedited, {{"adaptive_avg_pool2d_2", "stride", "1"}}); }),
                        "output_size");
    }

    void aDamagedProgramIsRefused_data()
    {
        QTest::addColumn<QString>("entry");
        QTest::addColumn<QString>("old");
        QTest::addColumn<QString>("fresh");
        QTest::addColumn<QString>("message");
        const char* graph = "/model.json";
        const char* weights = "weights_config.json";
        QTest::newRow("no JSON") << graph << "{" << "[[" << "The program is damaged";
        QTest::newRow("deep JSON") << graph << R"("nodes": [)"
                                   << R"("nodes": [)" + QString(200'000, '[') + QString(200'000, ']') + ","
                                   << "in node 1";
        QTest::newRow("schema") << graph << R"("major": 8)" << R"("major": 9)" << "schema 9.";
        QTest::newRow("wiring") << graph << R"("outputs": [{"as_tensor": {"name": "conv2d")"
                                << R"("outputs": [{"as_tensor": {"name": "other")" << "nothing produces \"conv2d\"";
        QTest::newRow("missing weight") << weights << "conv.weight" << "conv.other" << "no weight \"conv.weight\"";
        QTest::newRow("missing entry") << weights << "weight_0" << "weight_99" << "no entry";
        QTest::newRow("huge stride") << weights << R"({"as_int": 27})" << R"({"as_int": 9223372036854775807})"
                                     << "doesn't hold a weight";
        QTest::newRow("negative offset") << weights << R"("storage_offset": {"as_int": 0})"
                                         << R"("storage_offset": {"as_int": -1})" << "doesn't hold a weight";
        QTest::newRow("byte order") << "byteorder" << "little" << "big" << "big-endian";
    }

    void aDamagedProgramIsRefused()
    {
        QFETCH(QString, entry);
        QFETCH(QString, old);
        QFETCH(QString, fresh);
        QFETCH(QString, message);
        const Scratch scratch;
        const Path path = changed(scratch, classifier, entry.toStdString(), old.toStdString(), fresh.toStdString());
        VERIFY_CONTAINS(messageOf([&] { openFile(path); }), message.toStdString());
    }

    void aDamagedArchiveIsRefused()
    {
        const Scratch scratch;
        std::string bytes = InputFile(classifier).readAll();
        VERIFY_CONTAINS(messageOf([&] { openFile(scratch.write("cut.pt2", bytes.substr(0, 9000))); }), "truncated");
        bytes[Archive(InputFile(classifier)).entries().front().offset.value()] ^= 1;
        VERIFY_CONTAINS(messageOf([&] { openFile(scratch.write("changed.pt2", bytes))->model->verifyChecksums(); }),
                        "CRC-32");
    }

    void aPickleIsOnlyData()
    {
        const auto answerTo = [](const std::string& pickle) {
            return messageOf([&] { torch_format::tensorsInPickle(pickle); });
        };
        VERIFY_CONTAINS(answerTo("\x80\x02"
                                 "cbuiltins\nprint\n)R."),
                        "names \"builtins.print\"");
        VERIFY_CONTAINS(answerTo("ctorch\nload\n)R."), "names \"torch.load\"");
        VERIFY_CONTAINS(answerTo("ctorch\nFloatStorage\n)R."), "calls a type");
        VERIFY_CONTAINS(answerTo("(ibuiltins\nprint\n."), "opcode 0x69");
        VERIFY_CONTAINS(answerTo("X\xff\xff\xff\x7f."), "ends too early");
        VERIFY_CONTAINS(answerTo("}h\x07."), "refers to a value");
        VERIFY_CONTAINS(answerTo(std::string(6'000'000, 'N')), "more than 5,000,000 steps");
        // A dictionary that holds itself, beside a tuple that is nested a million deep.
        QVERIFY(torch_format::tensorsInPickle("}q\x01Nh\x01sN)"s + std::string(1'000'000, '\x85') + "s.").empty());
    }

    void referencesKnowPyTorchsNames()
    {
        COMPARE_TEXT(helpFor("torch", "select").title, "Slicing");
        COMPARE_TEXT(helpFor("torch", "remainder_").title, "Modulo");
        VERIFY_CONTAINS(helpFor("torch", "conv2d").remark, "OIHW");
    }
};

QTEST_GUILESS_MAIN(TorchTest)
#include "torch_test.moc"
