#pragma once

#include "core/ir/graph.h"

namespace axiscope::nnef_format {

/// What an expression of a document stands for. All but a tensor are known once the document is read.
class Value {
public:
    using Items = std::vector<Value>;

    Value() = default;
    template <class T>
    explicit Value(T primitive) : content_(std::move(primitive))
    {
    }
    /// These throw for a sequence that is too long or too deeply nested.
    static Value array(Items items) { return sequenceOf(std::move(items), false); }
    static Value tuple(Items items) { return sequenceOf(std::move(items), true); }
    static Value integers(const Dims& values);

    /// For `int64_t`, `double`, `bool`, `std::string`, `VariableId`, and the `Extent` that a symbol gives in an input's
    /// shape. Null for a value of another type.
    template <class T>
    const T* as() const
    {
        return std::get_if<T>(&content_);
    }
    /// As `as`, but throws for a value of another type.
    template <class T>
    const T& get() const
    {
        if (as<T>() == nullptr)
            refuse(Value(T()).kind());
        return *as<T>();
    }
    bool isTensor() const { return as<VariableId>() != nullptr; }
    bool isArray() const { return as<Sequence>() != nullptr && !as<Sequence>()->isTuple; }
    bool isTuple() const { return as<Sequence>() != nullptr && as<Sequence>()->isTuple; }
    /// Throws unless this is an array or a tuple.
    const Items& items() const;
    /// The values within it, at any depth, that are neither arrays nor tuples.
    Items leaves() const;
    /// How many steps it takes to visit all of it.
    size_t weight() const;

    /// "an integer".
    std::string_view kind() const;
    /// As a document would write it, but a tensor is "…".
    std::string spelled() const;
    bool operator==(const Value& other) const;

private:
    struct Sequence {
        std::shared_ptr<const Items> items;
        bool isTuple = false;
        size_t depth = 1;
        size_t weight = 1;
        bool operator==(const Sequence& other) const { return isTuple == other.isTuple && *items == *other.items; }
    };

    static Value sequenceOf(Items items, bool isTuple);
    [[noreturn]] void refuse(std::string_view wanted) const;

    std::variant<int64_t, double, bool, std::string, VariableId, Sequence, Extent> content_;
};

// The language's operators, on values other than tensors.
Value applyUnary(std::string_view symbol, const Value& operand);
Value applyBinary(std::string_view symbol, const Value& left, const Value& right);
/// length_of, range_of, and the conversions that are named for their types.
Value applyBuiltin(std::string_view name, const Value& argument);
Value itemOf(const Value& sequence, int64_t index);
Value rangeOf(const Value& sequence, int64_t begin, std::optional<int64_t> end);

/// An integer or a symbolic extent. A tensor's value is unknown while the document is read.
Extent extentOf(const Value& value);

/// Always with a point or an exponent, which is what tells it from an integer.
std::string spellScalar(double value);

} // namespace axiscope::nnef_format
