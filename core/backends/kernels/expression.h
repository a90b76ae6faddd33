#pragma once

#include "core/ir/shape.h"

#include <functional>
#include <memory>

namespace axiscope::code {

/// Tensors hold reals (float32) or integers (int32). Booleans are only conditions: a tensor stores them as 0 and 1.
enum class Type : uint8_t { Real, Integer, Boolean };

/// An immutable formula of the small language that kernels are written in. Making one folds what is constant.
class Expression {
public:
    enum class Kind : uint8_t {
        Literal,
        Name,
        /// An integer that follows from the model's open sizes, and so is the same throughout a run.
        Size,
        /// From the array `name`, at the offset that is its one operand.
        Load,
        /// Of integers: `number` plus each operand times its factor. Offsets stay in this form, so they can be
        /// compared. A factor may follow from open sizes.
        Sum,
        /// An operator, such as "+", "?" or "negate", or a function, such as "exp".
        Call,
    };
    struct Node {
        Kind kind = Kind::Literal;
        Type type = Type::Integer;
        std::string name;
        double number = 0;
        std::vector<Expression> operands;
        Shape factors;
        Extent size;

        bool operator==(const Node&) const = default;
    };

    // NOLINTBEGIN(google-explicit-constructor)
    Expression(int64_t integer);
    Expression(int integer = 0) : Expression(int64_t{integer}) {}
    /// A literal for a number, and otherwise a size. Throws for an unknown one.
    Expression(const Extent& extent);
    /// A real, rounded to float32.
    Expression(double real);
    // NOLINTEND(google-explicit-constructor)
    explicit Expression(Node node) : node_(std::make_shared<const Node>(std::move(node))) {}
    static Expression literal(Type type, double value);
    static Expression named(std::string name, Type type = Type::Integer);
    static Expression load(std::string array, Type type, const Expression& offset);

    const Node* operator->() const { return node_.get(); }
    Type type() const { return node_->type; }
    bool is(double number) const { return node_->kind == Kind::Literal && node_->number == number; }
    /// Empty unless it is an integer literal or a size.
    std::optional<Extent> extent() const;
    /// Whether both are the same formula; `equal` makes a comparison.
    bool operator==(const Expression& other) const { return *node_ == *other.node_; }

    /// Visits this and all within it, from the outside in. Where `visit` returns false, it goes no deeper.
    void forEachPart(const std::function<bool(const Expression&)>& visit) const;
    Expression with(const std::string& name, const Expression& value) const;

private:
    std::shared_ptr<const Node> node_;
};
using Indices = std::vector<Expression>;

// An integer that meets a real is converted. Integers divide towards zero; `%` is for those that are not negative.
Expression operator+(const Expression& a, const Expression& b);
Expression operator-(const Expression& a, const Expression& b);
Expression operator*(const Expression& a, const Expression& b);
Expression operator/(const Expression& a, const Expression& b);
Expression operator%(const Expression& a, const Expression& b);
Expression operator-(const Expression& a);
Expression operator<(const Expression& a, const Expression& b);
Expression operator<=(const Expression& a, const Expression& b);
Expression operator>(const Expression& a, const Expression& b);
Expression operator>=(const Expression& a, const Expression& b);
Expression operator&&(const Expression& a, const Expression& b);
Expression operator||(const Expression& a, const Expression& b);
Expression operator!(const Expression& a);
Expression equal(const Expression& a, const Expression& b);
Expression unequal(const Expression& a, const Expression& b);
Expression always();

/// `condition ? then : otherwise`. Some languages compute both alternatives.
Expression select(const Expression& condition, const Expression& then, const Expression& otherwise);
/// Any operator or function that `languages.h` lists.
Expression call(const std::string& function, std::vector<Expression> arguments);
Expression min(const Expression& a, const Expression& b);
Expression max(const Expression& a, const Expression& b);
Expression clamp(const Expression& x, const Expression& lowest, const Expression& highest);
/// For a tensor's values rather than indices: integers wrap.
Expression times(const Expression& a, const Expression& b);
Expression converted(const Expression& x, Type type);
/// The lowest and the highest value of a type.
Expression lowestOf(Type type);
Expression highestOf(Type type);

/// The sum of each index times its stride.
Expression offsetOf(const Indices& indices, const Shape& strides);
/// The indices of the element at a row-major offset.
Indices unravelled(const Expression& offset, const Shape& dims);
/// Row-major.
Shape stridesFor(const Shape& dims);

} // namespace axiscope::code
