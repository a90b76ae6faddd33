#include "core/formats/tensorflow/messages.pb.h"
#include "tests/fuzz/mutator.h"

#include <onnx/onnx_pb.h>

#include <cstring>

namespace axiscope::fuzz {
namespace {

using Field = google::protobuf::FieldDescriptor;
using google::protobuf::Message;

/// A field's value, or one of a repeated field's.
struct Slot {
    Message* message;
    const Field* field;
    int index;

    const google::protobuf::Reflection& access() const { return *message->GetReflection(); }
    Message& inner() const
    {
        return field->is_repeated() ? *access().MutableRepeatedMessage(message, field, index)
                                    : *access().MutableMessage(message, field);
    }
    std::string text() const
    {
        return field->is_repeated() ? access().GetRepeatedString(*message, field, index)
                                    : access().GetString(*message, field);
    }
};

void collectSlots(Message& message, std::vector<Slot>& slots)
{
    // Long lists of numbers would draw nearly all changes to themselves.
    constexpr int mostNumbers = 8;
    std::vector<const Field*> fields;
    message.GetReflection()->ListFields(message, &fields);
    for (const Field* field : fields) {
        const bool isMessage = field->cpp_type() == Field::CPPTYPE_MESSAGE;
        const int count = field->is_repeated() ? message.GetReflection()->FieldSize(message, field) : 1;
        for (int i = 0; i < count && (isMessage || i < mostNumbers); ++i) {
            slots.push_back({&message, field, i});
            if (isMessage)
                collectSlots(slots.back().inner(), slots);
        }
    }
}

std::string changedText(const Slot& slot, const std::vector<Slot>& slots, Dice& dice)
{
    static Spares<std::string> spares;
    std::string text = slot.text();
    const std::string place(slot.field->full_name());
    const size_t width = dice.oneIn(2) ? 4 : 8;
    if ((place.ends_with("raw_data") || place.ends_with("tensor_content")) && text.size() >= width) {
        const int64_t number = dice.integer(1);
        std::memcpy(&text[dice.below(text.size() / width) * width], &number, width);
        return text;
    }
    spares.keep(place, text, dice);
    if (const Slot& other = dice.among(slots); other.field->cpp_type() == Field::CPPTYPE_STRING)
        return other.text();
    if (dice.oneIn(3))
        mutateText(text, dice);
    else
        text = dice.oneIn(3) ? dice.word() : spares.take(place, dice);
    return text;
}

/// With an index of -1, a repeated field gets one more.
void setNumber(const Slot& slot, Dice& dice)
{
    using google::protobuf::Reflection;
    const auto set = [&](auto value, auto single, auto repeated, auto added) {
        if (!slot.field->is_repeated())
            (slot.access().*single)(slot.message, slot.field, value);
        else if (slot.index >= 0)
            (slot.access().*repeated)(slot.message, slot.field, slot.index, value);
        else
            (slot.access().*added)(slot.message, slot.field, value);
    };
    const int64_t number = dice.integer(static_cast<int64_t>(dice.below(22)));
    switch (slot.field->cpp_type()) {
    case Field::CPPTYPE_INT32:
        return set(static_cast<int32_t>(number), &Reflection::SetInt32, &Reflection::SetRepeatedInt32,
                   &Reflection::AddInt32);
    case Field::CPPTYPE_INT64:
        return set(number, &Reflection::SetInt64, &Reflection::SetRepeatedInt64, &Reflection::AddInt64);
    case Field::CPPTYPE_FLOAT:
        return set(static_cast<float>(dice.real()), &Reflection::SetFloat, &Reflection::SetRepeatedFloat,
                   &Reflection::AddFloat);
    case Field::CPPTYPE_BOOL:
        return set(dice.oneIn(2), &Reflection::SetBool, &Reflection::SetRepeatedBool, &Reflection::AddBool);
    case Field::CPPTYPE_ENUM: {
        const auto& choices = *slot.field->enum_type();
        return set(choices.value(static_cast<int>(dice.below(std::min(choices.value_count(), 31)))),
                   &Reflection::SetEnum, &Reflection::SetRepeatedEnum, &Reflection::AddEnum);
    }
    default:
        return;
    }
}

void remove(const Slot& slot)
{
    if (!slot.field->is_repeated())
        return slot.access().ClearField(slot.message, slot.field);
    for (int i = slot.index + 1; i < slot.access().FieldSize(*slot.message, slot.field); ++i)
        slot.access().SwapElements(slot.message, slot.field, i - 1, i);
    slot.access().RemoveLast(slot.message, slot.field);
}

void change(Slot slot, const std::vector<Slot>& slots, Dice& dice)
{
    static Spares<std::string> spares;
    const bool adds = slot.field->is_repeated() && dice.oneIn(4);
    if (slot.field->cpp_type() == Field::CPPTYPE_MESSAGE) {
        const std::string place(slot.field->message_type()->full_name());
        spares.keep(place, slot.inner().SerializeAsString(), dice);
        Message& changed = adds ? *slot.access().AddMessage(slot.message, slot.field) : slot.inner();
        changed.ParseFromString(spares.take(place, dice));
    } else if (slot.field->cpp_type() != Field::CPPTYPE_STRING) {
        slot.index = adds ? -1 : slot.index;
        setNumber(slot, dice);
    } else if (adds) {
        slot.access().AddString(slot.message, slot.field, changedText(slot, slots, dice));
    } else if (slot.field->is_repeated()) {
        slot.access().SetRepeatedString(slot.message, slot.field, slot.index, changedText(slot, slots, dice));
    } else {
        slot.access().SetString(slot.message, slot.field, changedText(slot, slots, dice));
    }
}

std::unique_ptr<Message> emptyMessage(const std::string& bytes, Syntax syntax)
{
    if (syntax == Syntax::Onnx)
        return std::make_unique<onnx::ModelProto>();
    // A SavedModel starts with a number, and a GraphDef with a node.
    if (bytes.starts_with('\x08'))
        return std::make_unique<tensorflow_format::proto::SavedModel>();
    return std::make_unique<tensorflow_format::proto::GraphDef>();
}

} // namespace

void mutateMessage(std::string& bytes, Syntax syntax, Dice& dice)
{
    const std::unique_ptr<Message> root = emptyMessage(bytes, syntax);
    std::vector<Slot> slots;
    if (root->ParseFromString(bytes))
        collectSlots(*root, slots);
    if (slots.empty())
        return;
    if (const Slot slot = dice.among(slots); dice.oneIn(6))
        remove(slot);
    else
        change(slot, slots, dice);
    bytes = root->SerializeAsString();
}

} // namespace axiscope::fuzz
