#include "core/formats/arrays/tensor_files.h"
#include "core/formats/nnef/read/tensor_file.h"
#include "core/support/archive.h"
#include "tests/support/answers.h"

using namespace axiscope;
using namespace axiscope::testing;

namespace {

const Path fragmentsModel = sourcePath("tests/data/nnef/fragments/model.nnef");

std::string document(const std::string& body, const std::string& fragments = {})
{
    return "version 1.0;\n" + fragments + "graph g( x ) -> ( y )\n{\n    x = external(shape = [1, 2, 6]);\n" + body +
           "\n}\n";
}

std::shared_ptr<const Analysis> openText(const std::string& text)
{
    const Scratch scratch;
    return openFile(scratch.write("model.txt", text));
}

std::string textIn(const Path& folder)
{
    return InputFile(folder / "graph.nnef").readAll();
}

Tensor floats(const Dims& dims, const std::vector<float>& values)
{
    return Tensor::of(dims, values);
}

std::string differencesOnFragments(const Graph& graph)
{
    const Path folder = fragmentsModel.parent_path();
    return differences(runGraph(graph, {{"input", readTensor(folder / "input_0.npy")}}),
                       {readTensor(folder / "output_0.npy"), readTensor(folder / "output_1.npy")});
}

} // namespace

class NnefTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void standardOperations_data()
    {
        QTest::addColumn<QString>("group");
        QTest::newRow("by Khronos' interpreter") << "khronos";
        QTest::newRow("by the specification's formulas") << "formulas";
    }

    void standardOperations()
    {
        QFETCH(QString, group);
        const std::string stem = sourcePath("tests/data/nnef") / group.toStdString();
        const Answers answers(stem, stem + ".npz");
        COMPARE_TEXT(answers.wrongIn(answers.analysis().canonical), "");
        COMPARE_TEXT(answers.wrongIn(runPasses(answers.analysis().source, toolbox().loweringPasses("nnef"))), "");
        COMPARE_TEXT(answers.wrongAfterExport("onnx"), "");
        COMPARE_TEXT(answers.wrongAfterExport("nnef"), "");
        COMPARE_TEXT(answers.wrongAfterExport("nnef", toolbox().passes), "");
    }

    void opensAFolderItsTextAndItsArchive()
    {
        const Scratch scratch;
        const auto analysis = openFile(fragmentsModel);
        analysis->model->save(analysis->source, scratch / "packed.tgz", {});
        std::filesystem::rename(scratch / "packed.tgz", scratch / "unnamed");
        for (const Path& path : {fragmentsModel, fragmentsModel / "graph.nnef", scratch / "unnamed"})
            COMPARE_TEXT(differencesOnFragments(openFile(path)->canonical), "");
    }

    void expressions_data()
    {
        QTest::addColumn<QString>("expression");
        QTest::addColumn<QString>("shape");
        const auto row = [](const char* expression, const char* shape) {
            QTest::newRow(expression) << expression << shape;
        };
        row("[1 + 2 * 3 ^ 2, 7 / 2, -2 ^ 2 + 9, (1 + 2) * 3]", "19×3×5×9");
        row("[1, 2] + [3] * 2", "1×2×3×3");
        row("[5, 6, 7, 8][1:3] + [5, 6][:1] + [5, 6][1:] + [(3, 4)[1]]", "6×7×5×6×4");
        row("[for i in [1, 2, 3], j in [4, 5, 6] if i != 2 yield i * j]", "4×18");
        row("[for i in range_of('abc') yield i + 1]", "1×2×3");
        row("[2 if (3 in [1, 3]) && !(1.5 >= 2.0) else [][0]]", "2");
        row("[2 if length_of([]) > 0 && [][0] > 1 else 3]", "3");
        row("[integer('1' + string(2)), integer(scalar(7) / 2.0), integer(logical(5))]", "12×3×1");
        row("shape_of(max_pool(x, size = [1, 1, 2], stride = [1, 1, 4]))", "1×2×2");
        row("[length_of(unstack(x, axis = 2)), factorial(4)]", "6×24");
    }

    void expressions()
    {
        QFETCH(QString, expression);
        QFETCH(QString, shape);
        const std::string factorial =
            "fragment factorial(n: integer) -> (f: integer) { f = n * factorial(n - 1) if n > 1 else 1; }\n";
        const auto analysis =
            openText(document("y = constant(shape = " + expression.toStdString() + ", value = [0.0]);", factorial));
        COMPARE_TEXT(shapeOf(analysis->source, "y"), shape.toStdString());
    }

    void severalResultsAndGenericFragments()
    {
        const auto analysis = openText(
            document(R"(
            [a, b] = split(x, axis = 2, ratios = [1, 2]);
            [c, d] = unstack(b, axis = 1);
            (mean, variance) = moments(d, axes = [1]);
            top, index = max_pool_with_index(a, size = [1, 1, 2], padding = [(0, 0)] * 3);
            twice = copy_n(mean, times = 2);
            y = concat(twice + [variance, squeeze(top, axes = [2]), squeeze(like(index, top), axes = [2])], axis = 1);)",
                     "fragment like<?>(x: tensor<>, model: tensor<?>) -> (y: tensor<?>) { y = cast<?>(x); }\n"));
        const Tensor x = floats({1, 2, 6}, {1, 2, 0, 0, 0, 0, 9, 8, 1, 1, 5, 5});
        COMPARE_TEXT(differences(runGraph(analysis->canonical, {{"x", x}})[0], floats({1, 7}, {3, 3, 4, 2, 9, 1, 0})),
                     "");
    }

    void errorsGiveLineAndColumn_data()
    {
        QTest::addColumn<QString>("body");
        QTest::addColumn<QString>("message");
        const auto row = [](const char* body, const char* message) { QTest::newRow(body) << body << message; };
        row("y = relu(x)", "line 6, column 1: Expected \";\", but found \"}\"");
        row("y = max_pool(x);", "line 5, column 5: max_pool needs the argument \"size\"");
        row("y = relu(x, colour = 1);", "line 5, column 5: relu has no parameter \"colour\"");
        row("y = pad(x, padding = [1, 2]);", "The argument \"padding\" doesn't fit. Expected pairs");
        row("y = x; y = x;", "line 5, column 8: y is assigned twice");
        row("größe = 'é", "line 5, column 9: The string has no closing quote");
        row("y = x + [1, 2][2];", "line 5, column 9: There is no item 2 among 2");
        row("n = 1 / 0;", "divided by zero");
        row("n = [1] * 100000000;", "at most 4,194,304 items");
        row("z = x;", "line 2, column 7: Nothing in g is assigned to y");
    }

    void errorsGiveLineAndColumn()
    {
        QFETCH(QString, body);
        QFETCH(QString, message);
        VERIFY_CONTAINS(messageOf([&] { openText(document(body.toStdString())); }), message.toStdString());
    }

    void nestingIsLimited()
    {
        const std::string endless = "fragment f(x: tensor<scalar>) -> (y: tensor<scalar>) { y = f(x); }\n";
        VERIFY_CONTAINS(messageOf([&] { openText(document("y = f(x);", endless)); }), "A recursion may never end");
        VERIFY_CONTAINS(messageOf([&] { openText(document("y = " + std::string(100000, '('))); }), "nested too deeply");
    }

    void lineEndsMarksAndScriptsMakeNoDifference()
    {
        const auto analysis = openText("\xEF\xBB\xBF# übung\r\nversion 1.0;\rgraph "
                                       "g(画像)->(y){画像=external(shape=[2,3]);# ✅\r\ny=relu(画像);}");
        COMPARE_TEXT(shapeOf(analysis->source, "画像") + " " + shapeOf(analysis->source, "y"), "2×3 2×3");
    }

    void anUnknownOperationIsDrawn()
    {
        const auto analysis = openText(document("y, z = vendor_op(x, rate = [2, 2]); w = relu(x);"));
        QCOMPARE(unsupportedOperators(*analysis), std::vector<std::string>{"vendor_op"});
        COMPARE_TEXT(shapeOf(analysis->source, "y") + " " + shapeOf(analysis->source, "w"), "unknown 1×2×6");
    }

    void regionsOfInterest()
    {
        const std::string stem = sourcePath("tests/data/nnef/regions");
        const Answers answers(stem, stem + ".npz");
        COMPARE_TEXT(answers.wrongIn(answers.analysis().canonical), "");
        COMPARE_TEXT(answers.wrongAfterExport("onnx", toolbox().passes), "");
        QCOMPARE(std::ranges::count(answers.analysis().findings, "open-values", &Finding::kind), 8);

        // A region is cut to the map, and an empty one gets one pixel.
        const Graph odd = openText(document("r = constant(shape = [2, 2], value = [-3.0, 99.0, 4.0, 2.0]);"
                                            "y = avg_roi_pool(x, r, 0, output_size = [2]);"))
                              ->canonical;
        const Tensor x = Tensor::of<float>({1, 2, 6}, {0, 1, 2, 3, 4, 5, 0, 0, 0, 0, 9, 0});
        COMPARE_TEXT(
            differences(runGraph(odd, {{"x", x}}).front(), Tensor::of<float>({2, 2, 2}, {1, 4, 0, 3, 4, 4, 9, 9})), "");
    }

    void defaultsBecomeExplicitInAPassOfTheirOwn()
    {
        const auto analysis =
            openText(document("w = constant(shape = [2, 1, 3], value = [1.0]);\n"
                              "c = conv(x, w, stride = [2], groups = 0); y = deconv(c, w, stride = [2], groups = 0);"));
        const History history = recordPasses(analysis->source, toolbox().loweringPasses("nnef"));
        COMPARE_TEXT(history.passes().front().name, "explicit-defaults");
        QCOMPARE(history.passes().front().end, size_t{2});
        COMPARE_TEXT(history.steps()[0].reason,
                     "The defaults of conv mean groups = 2, border = 'constant', padding = [(0, 1)], dilation = [1].");
        VERIFY_CONTAINS(history.steps()[1].reason, "output_shape = [1, 2, 6]");
        COMPARE_TEXT(differences(runGraph(history.result()), runGraph(analysis->canonical)), "");
    }

    void unusableWeightsAreFindings()
    {
        const Scratch scratch;
        createFolder(scratch / "model");
        const std::string good = nnef_format::tensorFileOf(floats({1, 2}, {1, 2}));
        scratch.write("outside.dat", good);
        scratch.write("model/short.dat", good.substr(0, good.size() - 1));
        std::filesystem::create_symlink(scratch / "outside.dat", scratch / "model/link.dat");
        for (const auto& [label, kind] : {std::pair<std::string, std::string>("absent", "missing-weights"),
                                          {"short", "damaged-weights"},
                                          {"../outside", "external-path"},
                                          {"link", "external-path"}}) {
            scratch.write("model/graph.nnef", document("y = x + variable(shape = [1, 2], label = '" + label + "');"));
            const auto analysis = openFile(scratch / "model");
            COMPARE_TEXT(analysis->findings.at(0).kind, kind);
            COMPARE_TEXT(shapeOf(analysis->source, "y"), "1×2×6");
            VERIFY_CONTAINS(messageOf([&] { runGraph(analysis->canonical); }), label + ".dat");
        }
    }

    void archivesAreBoundedAndChecked()
    {
        const Scratch scratch;
        const std::string filler(100000, 'x');
        for (const auto kind :
             {ArchiveWriter::Kind::StoredZip, ArchiveWriter::Kind::DeflatedZip, ArchiveWriter::Kind::GzippedTar}) {
            ArchiveWriter writer(scratch / "archive", kind);
            writer.add("földer/big", filler);
            writer.add("small", "text");
            writer.commit();
            const InputFile file(scratch / "archive");
            COMPARE_TEXT(Archive(file).read("földer/big"), filler);
            if (kind == ArchiveWriter::Kind::StoredZip)
                COMPARE_TEXT(file.read(Archive(file, 1000).find("small")->offset.value(), 4), "text");
            else
                VERIFY_CONTAINS(messageOf([&] { Archive(file, 1000); }), "more than the limit of 1,000 bytes");
            const InputFile cut(scratch.write("cut", file.read(0, file.size() / 2)));
            VERIFY_CONTAINS(messageOf([&] { Archive(cut).read("small"); }), "damaged");
        }
    }

    void savingChangesOnlyWhatWasEdited()
    {
        const Scratch scratch;
        const std::string text =
            document("y = max_pool(x,  size = [1, 1, 2], # kept\n border = \"ignore\", stride = [1, 1, 1]);");
        const auto saved = [&](const std::string& attribute, const std::string& value) {
            const auto edited = withTypedEdits(openText(text), {{"y", attribute, value}});
            edited->model->save(edited->source, scratch / "saved", {});
            return textIn(scratch / "saved");
        };
        const auto with = [&](const std::string& old, const std::string& fresh) {
            return std::string(text).replace(text.find(old), old.size(), fresh);
        };
        COMPARE_TEXT(saved("border", "ignore"), text);
        COMPARE_TEXT(saved("border", "reflect"), with("\"ignore\"", "'reflect'"));
        COMPARE_TEXT(saved("stride", ""), with(", stride = [1, 1, 1]", ""));
        COMPARE_TEXT(saved("padding", "2:1"), with("1, 1])", "1, 1], padding = [(0, 0), (0, 0), (2, 1)])"));
        COMPARE_TEXT(saved("padding", "same-lower"), with("1, 1])", "1, 1], padding = [(0, 0), (0, 0), (1, 0)])"));
        VERIFY_CONTAINS(messageOf([&] { saved("colour", "1"); }), "It has: size, border, padding, stride, dilation");
    }

    void anEditInASharedFragmentReachesOneInvocation()
    {
        const Scratch scratch;
        const auto edited =
            withTypedEdits(openFile(fragmentsModel), {{"block1/filtered/output.conv", "padding", "2:0,1:1"}});
        edited->model->save(edited->source, scratch / "saved", {});
        VERIFY_CONTAINS(textIn(scratch / "saved"), "block1 = separable_2(stem");
        VERIFY_CONTAINS(textIn(scratch / "saved"), "block2 = separable(block1");
        COMPARE_TEXT(differences(runGraph(openFile(scratch / "saved")->canonical), runGraph(edited->canonical), 0, 0),
                     "");
        QVERIFY(!differencesOnFragments(edited->canonical).empty());
    }
};

QTEST_GUILESS_MAIN(NnefTest)
#include "nnef_test.moc"
