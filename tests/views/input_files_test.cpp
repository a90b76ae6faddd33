#include "core/compare/dump.h"
#include "core/formats/arrays/input_arrays.h"
#include "core/support/text.h"
#include "tests/support/fixtures.h"
#include "tests/support/window_driver.h"
#include "views/dialogs/run_dialog.h"
#include "views/qt_text.h"
#include "views/work/comparison_request.h"

#include <QImage>
#include <QLineEdit>

using namespace axiscope;
using namespace axiscope::testing;

class InputFilesTest : public QObject {
    Q_OBJECT

    Scratch scratch_;
    const Tensor a_ = Tensor::of<float>({1, 2, 3}, {0, 1, 2, 3, 4, 5});
    const Tensor b_ = Tensor::of<float>({1, 4}, {0, 1, 2, 3});

    static Path stored(const std::string& name) { return sourcePath("tests/data/inputs") / name; }

    std::shared_ptr<const Analysis> modelOf(const std::string& text) const
    {
        return openFile(scratch_.write("model.axir", "axir 1 " + text));
    }
    std::shared_ptr<const Analysis> oneInput() const { return modelOf("input a: f32[batch,2,3] output y = relu(a)"); }
    std::shared_ptr<const Analysis> twoInputs() const
    {
        return modelOf("input a: f32[batch,2,3] input b: f32[batch,4] output y = relu(a) output z = relu(b)");
    }

    /// As `--input` gives them, in the model's sequence.
    static std::vector<Tensor> load(const std::shared_ptr<const Analysis>& model,
                                    const std::vector<std::string>& arguments, std::string_view scaling = "raw")
    {
        const auto chosen = std::ranges::find(imageScalings, scaling, &ImageScaling::name) - imageScalings.begin();
        const Values values =
            loadInputs(ModelSnapshot(model), {inputFilesOf(arguments, model->canonical), static_cast<size_t>(chosen)});
        std::vector<Tensor> inputs;
        for (const VariableId id : model->canonical.body().inputs)
            inputs.push_back(values.at(id));
        return inputs;
    }

    /// H×W×C.
    Tensor pixelsOf(const Path& image, std::string_view scaling = "raw",
                    const std::string& input = "f32[H=h,W=w,C=3]") const
    {
        return load(modelOf(fmt::format("input x: {} output y = identity(x)", input)), {image}, scaling).front();
    }

    Path saved(const QImage& image, const std::string& name) const
    {
        if (!image.save(fromPath(scratch_ / name)))
            fail("Qt can't write {}.", name);
        return scratch_ / name;
    }

private Q_SLOTS:
    void imagesAreReadAsPillowReadsThem()
    {
        const NamedTensors pillow = readTensors(stored("pillow.npz"));
        QCOMPARE(pillow.size(), 16U);
        for (const auto& [name, expected] : pillow) {
            // The two round the conversion from CMYK differently.
            const double allowed = name == "cmyk.jpg" ? 1 : 0;
            COMPARE_TEXT(name + differences(pixelsOf(stored(name)), expected.as<float>(), 0, allowed), name);
        }
    }

    void sixteenBitsSurviveResizingAndScaling()
    {
        QImage image(8, 6, QImage::Format_RGBA64);
        image.fill(QColor::fromRgba64(1000, 30'001, 65'535, 0));
        for (const char* name : {"deep.png", "deep.tiff"}) {
            const Path path = saved(image, name);
            const auto verify = [&](const char* scaling, const char* type, const std::vector<double>& expected) {
                const Tensor pixel = pixelsOf(path, scaling, fmt::format("{}[H=1,W=1,C=3]", type));
                COMPARE_TEXT(differences(pixel.as<double>(), Tensor::of({1, 1, 3}, expected), 1e-6, 0), "");
            };
            const double red = 1000 / 65'535.0;
            const double green = 30'001 / 65'535.0;
            verify("raw", "f32", {1000, 30'001, 65'535});
            verify("unit", "f32", {red, green, 1});
            verify("signed", "f32", {2 * red - 1, 2 * green - 1, 1});
            verify("imagenet", "f32", {(red - 0.485) / 0.229, (green - 0.456) / 0.224, (1 - 0.406) / 0.225});
            verify("caffe", "f32", {255 - 103.939, 255 * green - 116.779, 255 * red - 123.68});
            verify("unit", "u16", {1000, 30'001, 65'535});
            verify("unit", "u8", {4, 117, 255});
            VERIFY_CONTAINS(messageOf([&] { pixelsOf(path, "raw", "u8[H=1,W=1,C=3]"); }),
                            "can't hold the image's values");
        }
    }

    void realsAreKept()
    {
        QImage image(2, 2, QImage::Format_RGBX32FPx4);
        image.fill(QColor::fromRgbF(0.25F, 0.5F, 1));
        const Path path = saved(image, "reals.tiff");
        for (const char* scaling : {"raw", "unit"})
            COMPARE_TEXT(differences(pixelsOf(path, scaling, "f32[H=1,W=1,C=3]"),
                                     Tensor::of<float>({1, 1, 3}, {0.25F, 0.5F, 1})),
                         "");
    }

    void aTransparentPixelKeepsItsColourWhenResized()
    {
        QImage image(4, 4, QImage::Format_ARGB32);
        image.fill(qRgba(200, 100, 50, 0));
        for (const int64_t side : {2, 4, 8}) {
            const Tensor pixels = pixelsOf(saved(image, "clear.png"), "raw", fmt::format("f32[H={0},W={0},C=3]", side));
            QCOMPARE(pixels.reals()[0], 200);
            QCOMPARE(pixels.reals().back(), 50);
        }
    }

    void aGreyImageIsUnchangedInAnInputOfIntegers()
    {
        const Tensor grey = pixelsOf(stored("grey.png"), "unit", "u8[H=h,W=w,C=1]");
        const std::vector<double> pillow = readTensor(stored("pillow.npz"), "grey.png").reals();
        for (size_t i = 0; i < pillow.size() / 3; ++i)
            QCOMPARE(grey.reals()[i], pillow[3 * i]);
    }

    void aPhotoOfAnyCameraIsRead()
    {
        QImage photo(10'000, 7200, QImage::Format_Mono);
        photo.setColorTable({qRgb(10, 20, 30), 0});
        photo.fill(0);
        const Path path = saved(photo, "photo.png");
        COMPARE_TEXT(
            differences(pixelsOf(path, "raw", "f32[H=1,W=1,C=3]"), Tensor::of<float>({1, 1, 3}, {10, 20, 30}), 0, 1),
            "");

        std::string vast = InputFile(stored("colour.bmp")).readAll();
        vast.replace(18, 8, std::string("\x74\x40\0\0\x80\x3e\0\0", 8));
        VERIFY_CONTAINS(messageOf([&] { pixelsOf(scratch_.write("vast.bmp", vast)); }),
                        "16500×16000 pixels, which is more than the limit of 256 megapixels");
    }

    void aDamagedImageIsRefusedWithTheCause()
    {
        for (const auto& entry : readTensors(stored("pillow.npz"))) {
            const std::string whole = InputFile(stored(entry.first)).readAll();
            const Path cut = scratch_.write(entry.first, whole.substr(0, whole.size() * 4 / 5));
            VERIFY_CONTAINS(entry.first + messageOf([&] { pixelsOf(cut); }), "cut off");
        }
        std::string png = InputFile(stored("alpha.png")).readAll();
        png[png.find("IDAT") + 20] ^= 1;
        VERIFY_CONTAINS(messageOf([&] { pixelsOf(scratch_.write("changed.png", png)); }),
                        "\"IDAT\" in changed.png is damaged: its checksum");
        VERIFY_CONTAINS(messageOf([&] { pixelsOf(scratch_.write("photo.HEIC", "unknown")); }), "has a plug-in for");
    }

    void arraysFindTheirInputs()
    {
        for (const char* name : {"spare.npz", "positional.npz"}) {
            COMPARE_TEXT(differences(load(oneInput(), {stored(name)}), {a_}), "");
            COMPARE_TEXT(differences(load(twoInputs(), {stored(name)}), {a_, b_}), "");
        }
        COMPARE_TEXT(differences(load(twoInputs(), {"b=" + stored("misspelled.npz").string()})[1], b_), "");
    }

    void anAmbiguousFileIsRefused()
    {
        VERIFY_CONTAINS(messageOf([&] { load(twoInputs(), {stored("misspelled.npz")}); }), "no array \"b\"");
        VERIFY_CONTAINS(messageOf([&] { load(oneInput(), {stored("twins.npz")}); }), "\"left\" (1×2×3), \"right\"");
        VERIFY_CONTAINS(messageOf([&] { load(oneInput(), {stored("strings.npz")}); }), "\"a\" are not plain numbers");
        VERIFY_CONTAINS(messageOf([&] { load(oneInput(), {"aa=" + stored("spare.npz").string()}); }),
                        "no input \"aa\"");
        VERIFY_CONTAINS(messageOf([&] { load(twoInputs(), {stored("grey.png")}); }), "NAME=FILE");
    }

    void anArrayWithoutANameGoesToTheOnlyInputOfItsShape()
    {
        const std::string path = scratch_ / "unnamed.npy";
        writeNpy(path, a_);
        const auto beside = [&](const char* other) {
            return load(modelOf(fmt::format("input b: {} input a: f32[n,2,3] output y = add(a, b)", other)), {path});
        };
        COMPARE_TEXT(differences(beside("f32[1]")[1], a_), "");
        VERIFY_CONTAINS(messageOf([&] { beside("f32[1,2,3]"); }), "NAME=FILE");
    }

    void pixelsThatSpellATiffTagStayAsTheyAre()
    {
        const QByteArray row = QByteArray::fromHex("5201 0300 01000000 0200 0000");
        const QImage image(reinterpret_cast<const uchar*>(row.constData()), 12, 1, QImage::Format_Grayscale8);
        const Tensor pixels = pixelsOf(saved(image, "tag.tiff"), "raw", "f32[H=h,W=w,C=1]");
        QCOMPARE(pixels.integers(), Dims(row.begin(), row.end()));
    }

    void aFileNameMayHoldAnEqualsSign()
    {
        const std::string path = scratch_ / "lr=0.1.npy";
        writeNpy(path, a_);
        COMPARE_TEXT(differences(load(oneInput(), {path}), {a_}), "");
        COMPARE_TEXT(differences(load(oneInput(), {"a=" + path}), {a_}), "");
    }

    void theBatchAxisGoesWhereTheModelHasIt()
    {
        writeNpy(scratch_ / "one.npy", a_.reshaped({2, 3}));
        const auto dimsFor = [&](const char* input) {
            return load(modelOf(fmt::format("input a: {} output y = relu(a)", input)), {scratch_ / "one.npy"})[0]
                .dims();
        };
        QCOMPARE(dimsFor("f32[1,2,3]"), (Dims{1, 2, 3}));
        QCOMPARE(dimsFor("f32[T=t,N=n,C=3]"), (Dims{2, 1, 3}));
        VERIFY_CONTAINS(messageOf([&] { dimsFor("f32[4,2,3]"); }), "the given tensor has 2×3");
    }

    void onlySamplesAreTakenFromAFolder()
    {
        for (const char* name : {"labels.txt", "README", ".DS_Store", "Thumbs.db", "._1.npy", "classes.json"})
            scratch_.write(std::string("samples/") + name, "BMW\nP1 car\n");
        writeNpy(scratch_ / "samples/1.npy", a_.reshaped({2, 3}));
        scratch_.write("samples/2.NPZ", InputFile(stored("spare.npz")).readAll());
        scratch_.write("samples/photo", InputFile(stored("grey.png")).readAll());
        scratch_.write("samples/unreadable.jpg", "");
        const compare::ComparisonOptions options = ComparisonRequest{.samples = scratch_ / "samples"}.load(oneInput());
        COMPARE_TEXT(join(options.samples.names, " "), "1.npy 2.NPZ photo unreadable.jpg");
        for (const size_t index : {0, 1})
            COMPARE_TEXT(differences(options.samples.load(index).at("a"), a_), "");
    }

    void aDumpMayHaveSpareArraysAndNoBatchAxis()
    {
        const auto model = modelOf("input a: f32[batch,2,3] n = neg(a) output y = add(n, n)");
        const auto verdictFor = [&](const char* name, const std::vector<float>& output) {
            NamedTensors dump = compare::readDump(stored("spare.npz"));
            if (!output.empty())
                dump[name] = Tensor::of({2, 3}, output);
            return compare::compareWithDump(dump, model, toolbox().dialects).verdict;
        };
        using enum compare::Comparison::Verdict;
        const std::vector<float> right{0, -2, -4, -6, -8, -10};
        QCOMPARE(verdictFor("y", right), Equivalent);
        QCOMPARE(verdictFor("y", {0, -2, -4, -6, -8, -11}), Different);
        QCOMPARE(verdictFor("result", right), Incomplete);
        const NamedTensors unnamed{{"t9", a_.reshaped({2, 3})}, {"t10", Tensor::of({2, 3}, right)}};
        QCOMPARE(compare::compareWithDump(unnamed, model, toolbox().dialects).verdict, Equivalent);
        QCOMPARE(verdictFor("y", {}), Incomplete);
    }

    void aFileCanBeDroppedOnAnInputsField()
    {
        const RunDialog dialog(ModelSnapshot(oneInput()), {}, nullptr);
        auto* field = partOf<QLineEdit>(dialog, "a");
        field->insert("file:///photos/a%20cat.webp\r\n");
        QCOMPARE(field->text(), "/photos/a cat.webp");
        QVERIFY(inputExtensions().contains("webp"));
    }
};

QTEST_MAIN(InputFilesTest)
#include "input_files_test.moc"
