#include "views/work/image_files.h"

#include "core/ir/tensor_memory.h"
#include "core/run/image_damage.h"
#include "core/support/diagnostic.h"
#include "core/support/text.h"
#include "views/qt_text.h"

#include <QBuffer>
#include <QDataStream>
#include <QImageReader>
#include <QRegularExpression>
#include <QTextStream>

#include <cmath>
#include <cstring>

namespace axiscope {
namespace {

constexpr int64_t mostMegapixels = 256;
constexpr int64_t longestResizedSide = 32'000;

/// One of Qt's formats without alpha. Each pixel has red, green, blue and an unused channel.
struct OpaqueFormat {
    QImage::Format format;
    ElementType channel;
};

/// The one that holds all of the image's bits.
OpaqueFormat opaqueFormatFor(const QImage& image)
{
    if (image.pixelFormat().typeInterpretation() == QPixelFormat::FloatingPoint)
        return {QImage::Format_RGBX32FPx4, ElementType::Float32};
    if (image.depth() == 64 || image.format() == QImage::Format_Grayscale16)
        return {QImage::Format_RGBX64, ElementType::UInt16};
    return {QImage::Format_RGBX8888, ElementType::UInt8};
}

/// Qt reads only the upper 8 bits of a 16-bit PGM or PPM. Empty for any other file, and a null image for a damaged one.
std::optional<QImage> decodeDeepNetpbm(const QByteArray& bytes, QSize size)
{
    // The header is a kind and three numbers, of which the last is white.
    static const QRegularExpression form(R"(^P([2356])(?:(?:\s|#.*\n)+(\d+)){3}\s)");
    const QRegularExpressionMatch header = form.match(QString::fromLatin1(bytes.left(4096)));
    const double white = header.captured(2).toUShort();
    if (white <= 255)
        return std::nullopt;
    const int kind = header.captured(1).toInt();
    const QByteArray values = bytes.mid(header.capturedLength());
    QDataStream binary(values);
    QTextStream text(values);
    const auto next = [&] {
        quint16 value = 0;
        if (kind > 3)
            binary >> value;
        else
            text >> value;
        return static_cast<quint16>(std::lround(std::min(value / white, 1.0) * 65'535));
    };
    const bool isGrey = kind % 3 != 0;
    QImage image(size, QImage::Format_RGBX64);
    for (QRgba64& pixel : std::span(reinterpret_cast<QRgba64*>(image.bits()), image.sizeInBytes() / sizeof(QRgba64))) {
        const quint16 red = next();
        const quint16 green = isGrey ? red : next();
        pixel = qRgba64(red, green, isGrey ? red : next(), 65'535);
    }
    return binary.status() == QDataStream::Ok && text.status() == QTextStream::Ok ? image : QImage();
}

/// Qt multiplies an 8-bit TIFF's colours by its alpha, which makes a transparent pixel black. So the tag ExtraSamples
/// is changed from "unassociated alpha" to "unspecified", in either byte order.
void hideTiffAlpha(QByteArray& bytes)
{
    QDataStream header(bytes);
    header.setByteOrder(bytes.startsWith("II") ? QDataStream::LittleEndian : QDataStream::BigEndian);
    quint32 magic = 0;
    quint32 directory = 0;
    quint16 tagCount = 0;
    header >> magic >> directory;
    if (!header.device()->seek(directory) || (header >> tagCount).status() != QDataStream::Ok)
        return;
    // Only the directory is searched, since pixels may happen to have the same bytes.
    const qsizetype start = qsizetype{directory} + 2;
    QByteArray tags = bytes.mid(start, qsizetype{12} * tagCount);
    tags.replace(QByteArray::fromHex("5201 0300 01000000 0200"), QByteArray::fromHex("5201 0300 01000000 0000"));
    tags.replace(QByteArray::fromHex("0152 0003 00000001 0002"), QByteArray::fromHex("0152 0003 00000001 0000"));
    bytes.replace(start, tags.size(), tags);
}

QImage decodeImage(const InputFile& file)
{
    QByteArray bytes(static_cast<qsizetype>(file.size()), Qt::Uninitialized);
    file.read(0, std::as_writable_bytes(std::span(bytes.data(), file.size())));
    if (bytes.startsWith("II*") || bytes.startsWith("MM"))
        hideTiffAlpha(bytes);
    QBuffer buffer(&bytes);
    QImageReader reader(&buffer);
    reader.setAutoTransform(true);
    const QSize size = reader.size();
    const int64_t count = int64_t{size.height()} * size.width();
    if (count > mostMegapixels * 1'000'000)
        throw Diagnostic(fmt::format("The image has {}×{} pixels, which is more than the limit of {} megapixels.",
                                     size.width(), size.height(), mostMegapixels),
                         "Scale it down first.");
    TensorMemory::requireRoom(count * 4, {size.height(), size.width(), 4});
    requireIntactImage({bytes.constData(), static_cast<size_t>(bytes.size())}, file.path());
    // Qt's own limit is lower than a phone's photo. This one fits the largest image at 16 bytes to a pixel.
    [[maybe_unused]] static const bool isLimitRaised = (QImageReader::setAllocationLimit(mostMegapixels * 16), true);
    const std::optional<QImage> netpbm = decodeDeepNetpbm(bytes, size);
    QImage image = netpbm ? *netpbm : reader.read();
    if (image.isNull())
        throw Diagnostic("The image is damaged or cut off, or of a variant that Qt doesn't decode.",
                         "Copy it again, or convert it to PNG.");
    return image;
}

} // namespace

QStringList imageExtensions()
{
    QStringList extensions;
    for (const QByteArray& format : QImageReader::supportedImageFormats())
        extensions << QString::fromLatin1(format);
    return extensions;
}

bool isImage(const Path& path)
{
    QImageReader reader(fromPath(path));
    reader.setDecideFormatFromContent(true);
    // Some formats have a signature of two letters, with which any text may start.
    const bool hasShortSignature = QByteArrayList{"bmp", "pbm", "pgm", "ppm"}.contains(reader.format());
    return reader.canRead() && (!hasShortSignature || reader.size().isValid());
}

Tensor readImage(const Path& path, const ImageInput& input, const ImageScaling& scaling)
{
    QImage image = decodeImage(InputFile(path));
    const int64_t width = input.width().value_or(image.width());
    const int64_t height = input.height().value_or(image.height());
    if (QSize(static_cast<int>(width), static_cast<int>(height)) != image.size() &&
        (std::max(width, height) > longestResizedSide || std::min(width, height) < 1))
        fail("An image can't be resized to {}×{}.", height, width);
    // Alpha goes first, since Qt's resizing multiplies the colours by it.
    const auto [format, channel] = opaqueFormatFor(image);
    image.convertTo(format);
    image =
        image.scaled(static_cast<int>(width), static_cast<int>(height), Qt::IgnoreAspectRatio, Qt::SmoothTransformation)
            .convertToFormat(format);
    if (image.isNull())
        throw std::bad_alloc();
    Tensor pixels = Tensor::uninitialized(channel, {height, width, 4});
    std::memcpy(pixels.writeBytes().data(), image.constBits(), pixels.writeBytes().size());
    return input.tensorOf(pixels, scaling);
}

} // namespace axiscope
