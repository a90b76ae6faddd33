#include "views/input_files.h"

#include "core/run/tensor_files.h"
#include "views/qt_text.h"

#include <QImageReader>

#include <cstring>

namespace axiscope {
namespace {

Tensor readImage(QImageReader& reader, const ImageInput& input, const ImageScaling& scaling)
{
    constexpr int64_t longestSide = 32'000;
    reader.setAutoTransform(true);
    QImage image = reader.read();
    if (image.isNull())
        throw Diagnostic(fmt::format("The image can't be read: {}.", reader.errorString().toStdString()),
                         "Choose another file.");
    const int64_t width = input.width().value_or(image.width());
    const int64_t height = input.height().value_or(image.height());
    if (std::max(width, height) > longestSide || std::min(width, height) < 1)
        fail("An image can't be resized to {}×{}.", height, width);
    image =
        image.scaled(static_cast<int>(width), static_cast<int>(height), Qt::IgnoreAspectRatio, Qt::SmoothTransformation)
            .convertToFormat(QImage::Format_RGB888);
    Tensor pixels(ElementType::UInt8, {height, width, 3});
    for (int row = 0; row < image.height(); ++row)
        std::memcpy(pixels.writeBytes().data() + row * width * 3, image.constScanLine(row),
                    static_cast<size_t>(width) * 3);
    return input.tensorOf(pixels, scaling);
}

} // namespace

Values loadInputs(const Stage& stage, const InputChoice& choice)
{
    NamedTensors given;
    for (const auto& [name, path] : choice.files) {
        const Variable& input = inputNamed(stage.lowered(), name);
        given[name] = inFile(path.string(), [&, &file = path] {
            const InputFile mustBeReadable(file);
            QImageReader reader(fromPath(file));
            reader.setDecideFormatFromContent(true);
            return reader.canRead() ? readImage(reader, ImageInput(input.name, input.info, stage.axes().of(input.id)),
                                                imageScalings[choice.scaling])
                                    : readTensor(file, input.name);
        });
    }
    return completeInputs(stage.lowered(), given, choice.seed);
}

} // namespace axiscope
