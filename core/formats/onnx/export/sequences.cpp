// An optional is written as a sequence of one item or none.
#include "core/formats/onnx/export/writer.h"
#include "core/formats/onnx/type_codes.h"
#include "core/ops/sequence.h"

namespace axiscope::onnx_format {
namespace {

/// ONNX wants positions and sizes as int32 or int64.
Names withIntegerAt(NodeWriter& w, size_t index)
{
    Names names = w.inputs();
    if (w.hasInput(index))
        names[index] = w.cast(names[index], ElementType::Int64);
    return names;
}

void writeMakeSequence(NodeWriter& w, const ops::MakeSequence& op)
{
    const ElementType type = w.hasInput(0) ? w.info(0).type : op.itemType;
    if (holdsItems(type) || (!w.hasInput(0) && codeOfType(type) == 0))
        fail("Only a sequence or an optional of tensors, whose type is known, can be written.");
    if (w.hasInput(0))
        return w.finish("SequenceConstruct", w.inputs());
    w.finish("SequenceEmpty", {}, {{"dtype", int64_t{codeOfType(type)}}});
}

void writeSplitToSequence(NodeWriter& w, const ops::SplitToSequence& op)
{
    // onnxruntime heeds "keepdims" beside a scalar size too.
    w.finish("SplitToSequence", withIntegerAt(w, 1),
             {{"axis", op.axis}, {"keepdims", flag(op.keepAxis || w.hasInput(1))}});
}

void writeSequenceInsert(NodeWriter& w, const ops::SequenceInsert& /*op*/)
{
    w.finish("SequenceInsert", withIntegerAt(w, 2));
}

void writeSequenceErase(NodeWriter& w, const ops::SequenceErase& /*op*/)
{
    w.finish("SequenceErase", withIntegerAt(w, 1));
}

void writeSequenceAt(NodeWriter& w, const ops::SequenceAt& /*op*/)
{
    w.finish("SequenceAt", withIntegerAt(w, 1));
}

} // namespace

bool writeSequenceOperator(NodeWriter& writer)
{
    return tryWriting(writer, writeMakeSequence, writeSplitToSequence, writeSequenceInsert, writeSequenceErase,
                      writeSequenceAt);
}

} // namespace axiscope::onnx_format
