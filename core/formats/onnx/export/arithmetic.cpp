#include "core/formats/onnx/export/writer.h"
#include "core/formats/onnx/spellings.h"

namespace axiscope::onnx_format {
namespace {

void writeUnary(NodeWriter& writer, const ops::Unary& op)
{
    const bool isApproximate = op.function == ops::Unary::Function::GeluTanh;
    const UnarySpelling* spelling = findSpelling(isApproximate ? ops::Unary::Function::Gelu : op.function);
    if (spelling == nullptr)
        fail("ONNX has no such function.");
    Attributes attributes = Operator(op).attributes();
    if (attributes.size() == 2)
        attributes[1].name = spelling->betaName;
    if (isApproximate)
        attributes.push_back({"approximate", "tanh"});
    writer.finish(spelling->type, writer.inputs(), attributes);
}

void writeBinary(NodeWriter& writer, const ops::Binary& op)
{
    if (op.function == ops::Binary::Function::Remainder)
        return writer.finish("Mod", writer.inputs(), {{"fmod", int64_t{1}}});
    const auto* spelling = std::ranges::find(binarySpellings, op.function, &BinarySpelling::function);
    if (spelling == binarySpellings.end())
        fail("ONNX has no such function.");
    writer.finish(spelling->type, writer.inputs());
}

void writeShift(NodeWriter& writer, const UncheckedShift& op)
{
    writer.finish("BitShift", writer.inputs(),
                  {{"direction", op.function == ops::Binary::Function::ShiftLeft ? "LEFT" : "RIGHT"}});
}

} // namespace

bool writeArithmetic(NodeWriter& writer)
{
    return tryWriting(writer, writeUnary, writeBinary, writeShift);
}

} // namespace axiscope::onnx_format
