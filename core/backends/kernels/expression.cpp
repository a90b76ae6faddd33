#include "core/backends/kernels/expression.h"

#include "core/support/diagnostic.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <utility>

namespace axiscope::code {
namespace {

using Kind = Expression::Kind;

bool isLiteral(const Expression& x)
{
    return x->kind == Kind::Literal;
}

int64_t integerOf(const Expression& x)
{
    return static_cast<int64_t>(x->number);
}

Extent requireKnown(Extent extent)
{
    if (!extent.isKnown())
        fail("Its offsets have no formula of the open sizes that is short enough.");
    return extent;
}

class LinearSum {
public:
    LinearSum& add(const Expression& x, const Extent& factor)
    {
        if (x->kind == Kind::Size) {
            constant_ = constant_ + x->size * factor;
        } else if (isLiteral(x) || x->kind == Kind::Sum) {
            constant_ = constant_ + factor * integerOf(x);
            for (size_t i = 0; i < x->operands.size(); ++i)
                add(x->operands[i], x->factors[i] * factor);
        } else if (const auto known = std::ranges::find(terms_, x, &Term::first); known != terms_.end()) {
            known->second = known->second + factor;
        } else {
            terms_.emplace_back(x, factor);
        }
        return *this;
    }

    Expression result()
    {
        std::erase_if(terms_, [](const Term& term) { return term.second == 0; });
        if (terms_.empty())
            return constant_;
        if (terms_.size() == 1 && terms_[0].second == 1 && constant_ == 0)
            return terms_[0].first;
        std::ranges::stable_sort(terms_, std::greater(), [](const Term& term) {
            return term.second.isNumber() ? term.second.number() : INT64_MAX;
        });
        if (!constant_.isNumber())
            terms_.emplace_back(std::exchange(constant_, 0), 1);
        Expression::Node sum{.kind = Kind::Sum, .number = static_cast<double>(constant_.number())};
        for (const auto& [operand, factor] : terms_) {
            sum.operands.push_back(operand);
            sum.factors.push_back(requireKnown(factor));
        }
        return Expression(std::move(sum));
    }

private:
    using Term = std::pair<Expression, Extent>;
    std::vector<Term> terms_;
    Extent constant_ = 0;
};

Expression make(const std::string& name, Type type, Indices operands)
{
    return Expression({.kind = Kind::Call, .type = type, .name = name, .operands = std::move(operands)});
}

Type commonType(const Expression& a, const Expression& b)
{
    return a.type() == Type::Real || b.type() == Type::Real ? Type::Real : Type::Integer;
}

Expression arithmetic(const std::string& name, const Expression& a, const Expression& b)
{
    const Type type = commonType(a, b);
    return make(name, type, {converted(a, type), converted(b, type)});
}

template <class Holds>
Expression comparison(const std::string& name, const Expression& a, const Expression& b, Holds holds)
{
    if (isLiteral(a) && isLiteral(b))
        return Expression::literal(Type::Boolean, holds(a->number, b->number) ? 1 : 0);
    return make(name, Type::Boolean, arithmetic(name, a, b)->operands);
}

Expression extreme(const std::string& name, const Expression& a, const Expression& b, const Expression& neutral)
{
    if (a == neutral || b == neutral)
        return a == neutral ? b : a;
    if (commonType(a, b) == Type::Integer && isLiteral(a) && isLiteral(b))
        return (a->number < b->number) == (name == "min") ? a : b;
    return arithmetic(name, a, b);
}

} // namespace

Expression::Expression(int64_t integer) : Expression(Node{.number = static_cast<double>(integer)}) {}

Expression::Expression(const Extent& extent)
    : Expression(extent.isNumber() ? Node{.number = static_cast<double>(extent.number())}
                                   : Node{.kind = Kind::Size, .size = requireKnown(extent)})
{
}

Expression::Expression(double real) : Expression(Node{.type = Type::Real, .number = static_cast<float>(real)}) {}

Expression Expression::literal(Type type, double value)
{
    return type == Type::Real ? Expression(value) : Expression(Node{.type = type, .number = value});
}

Expression Expression::named(std::string name, Type type)
{
    return Expression({.kind = Kind::Name, .type = type, .name = std::move(name)});
}

Expression Expression::load(std::string array, Type type, const Expression& offset)
{
    return Expression({.kind = Kind::Load, .type = type, .name = std::move(array), .operands = {offset}});
}

std::optional<Extent> Expression::extent() const
{
    if (node_->kind == Kind::Size)
        return node_->size;
    return isLiteral(*this) && type() == Type::Integer ? std::optional<Extent>(integerOf(*this)) : std::nullopt;
}

void Expression::forEachPart(const std::function<bool(const Expression&)>& visit) const
{
    if (!visit(*this))
        return;
    for (const Expression& operand : node_->operands)
        operand.forEachPart(visit);
}

Expression Expression::with(const std::string& name, const Expression& value) const
{
    if (node_->operands.empty())
        return node_->kind == Kind::Name && node_->name == name ? value : *this;
    Node changed = *node_;
    for (Expression& operand : changed.operands)
        operand = operand.with(name, value);
    return changed.kind == Kind::Sum ? LinearSum().add(Expression(std::move(changed)), 1).result()
                                     : Expression(std::move(changed));
}

Expression operator+(const Expression& a, const Expression& b)
{
    return commonType(a, b) == Type::Real ? arithmetic("+", a, b) : LinearSum().add(a, 1).add(b, 1).result();
}

Expression operator-(const Expression& a, const Expression& b)
{
    return commonType(a, b) == Type::Real ? arithmetic("-", a, b) : LinearSum().add(a, 1).add(b, -1).result();
}

Expression operator*(const Expression& a, const Expression& b)
{
    const Type type = commonType(a, b);
    if (a.is(1) || b.is(1))
        return converted(a.is(1) ? b : a, type);
    const auto factorIn = [](const Expression& x) { return isLiteral(x) ? Extent(integerOf(x)) : x.extent(); };
    if (type == Type::Real || (!factorIn(a) && !factorIn(b)))
        return arithmetic("*", a, b);
    return (factorIn(a) ? LinearSum().add(b, *factorIn(a)) : LinearSum().add(a, *factorIn(b))).result();
}

Expression operator/(const Expression& a, const Expression& b)
{
    const Type type = commonType(a, b);
    if (b.is(1))
        return converted(a, type);
    if (type == Type::Integer && isLiteral(a) && isLiteral(b) && !b.is(0))
        return integerOf(a) / integerOf(b);
    return arithmetic("/", a, b);
}

Expression operator%(const Expression& a, const Expression& b)
{
    if (b.is(1))
        return 0;
    return isLiteral(a) && isLiteral(b) && !b.is(0) ? integerOf(a) % integerOf(b) : arithmetic("%", a, b);
}

Expression operator-(const Expression& a)
{
    if (a.type() != Type::Real)
        return 0 - a;
    return isLiteral(a) ? Expression(-a->number) : make("negate", Type::Real, {a});
}

Expression operator<(const Expression& a, const Expression& b)
{
    return comparison("<", a, b, std::less());
}

Expression operator<=(const Expression& a, const Expression& b)
{
    return comparison("<=", a, b, std::less_equal());
}

Expression operator>(const Expression& a, const Expression& b)
{
    return comparison(">", a, b, std::greater());
}

Expression operator>=(const Expression& a, const Expression& b)
{
    return comparison(">=", a, b, std::greater_equal());
}

Expression equal(const Expression& a, const Expression& b)
{
    return comparison("==", a, b, std::equal_to());
}

Expression unequal(const Expression& a, const Expression& b)
{
    return comparison("!=", a, b, std::not_equal_to());
}

Expression operator&&(const Expression& a, const Expression& b)
{
    if (isLiteral(a) || isLiteral(b))
        return a.is(1) || b.is(0) ? b : a;
    return make("&&", Type::Boolean, {a, b});
}

Expression operator||(const Expression& a, const Expression& b)
{
    if (isLiteral(a) || isLiteral(b))
        return a.is(0) || b.is(1) ? b : a;
    return make("||", Type::Boolean, {a, b});
}

Expression operator!(const Expression& a)
{
    return isLiteral(a) ? Expression::literal(Type::Boolean, 1 - a->number) : make("!", Type::Boolean, {a});
}

Expression always()
{
    return Expression::literal(Type::Boolean, 1);
}

Expression select(const Expression& condition, const Expression& then, const Expression& otherwise)
{
    const Type type = commonType(then, otherwise);
    if (isLiteral(condition))
        return converted(condition.is(1) ? then : otherwise, type);
    return make("?", type, {condition, converted(then, type), converted(otherwise, type)});
}

Expression call(const std::string& function, std::vector<Expression> arguments)
{
    static const std::map<std::string, Type> otherTypes{
        {"is_nan", Type::Boolean},           {"is_inf", Type::Boolean},        {"to_bits", Type::Integer},
        {"wrapping_integer", Type::Integer}, {"small_integer", Type::Integer}, {"from_bits", Type::Real}};
    const Type type = otherTypes.contains(function) ? otherTypes.at(function) : arguments.front().type();
    return make(function, type, std::move(arguments));
}

Expression min(const Expression& a, const Expression& b)
{
    return extreme("min", a, b, highestOf(commonType(a, b)));
}

Expression max(const Expression& a, const Expression& b)
{
    return extreme("max", a, b, lowestOf(commonType(a, b)));
}

Expression clamp(const Expression& x, const Expression& lowest, const Expression& highest)
{
    return min(max(x, lowest), highest);
}

Expression times(const Expression& a, const Expression& b)
{
    return commonType(a, b) == Type::Real || a.is(1) || b.is(1) ? a * b : arithmetic("wrapping_product", a, b);
}

Expression converted(const Expression& x, Type type)
{
    if (x.type() == type)
        return x;
    if (x.type() == Type::Boolean)
        return select(x, Expression::literal(type, 1), Expression::literal(type, 0));
    const bool isFlag = x->kind == Kind::Call && x->name == "?" && x->operands[1].is(1) && x->operands[2].is(0);
    if (isFlag)
        return converted(x->operands[0], type);
    if (type == Type::Boolean)
        return unequal(x, 0);
    if (type == Type::Real)
        return isLiteral(x) ? Expression(x->number) : make("to_real", type, {x});
    return make("to_integer", type, {x});
}

Expression lowestOf(Type type)
{
    return type == Type::Real ? Expression(-std::numeric_limits<double>::infinity()) : Expression(INT32_MIN);
}

Expression highestOf(Type type)
{
    return type == Type::Real ? Expression(std::numeric_limits<double>::infinity()) : Expression(INT32_MAX);
}

Expression offsetOf(const Indices& indices, const Shape& strides)
{
    LinearSum sum;
    for (size_t i = 0; i < indices.size(); ++i)
        sum.add(indices[i], strides[i]);
    return sum.result();
}

Indices unravelled(const Expression& offset, const Shape& dims)
{
    const Shape strides = stridesFor(dims);
    Indices indices;
    bool isOutermost = true;
    for (size_t i = 0; i < dims.size(); ++i) {
        if (dims[i] == 0 || dims[i] == 1 || strides[i] == 0)
            indices.emplace_back(0);
        else
            indices.push_back(std::exchange(isOutermost, false) ? offset / strides[i] : offset / strides[i] % dims[i]);
    }
    return indices;
}

Shape stridesFor(const Shape& dims)
{
    Shape strides(dims.size(), 1);
    for (size_t i = dims.size(); i > 1; --i)
        strides[i - 2] = strides[i - 1] * dims[i - 1];
    return strides;
}

} // namespace axiscope::code
