#include "core/backends/webgl/four_wide.h"

#include "core/backends/kernels/languages.h"

namespace axiscope::code {
namespace {

using Kind = Expression::Kind;

bool isMultipleOfLanes(const Expression& x)
{
    return x->kind == Kind::Literal && static_cast<int64_t>(x->number) % lanes == 0;
}

bool dependsOnReals(const Expression& x)
{
    return x.type() == Type::Real || std::ranges::any_of(x->operands, dependsOnReals);
}

Expression callOf(std::string name, Type type, Indices operands)
{
    return Expression({.kind = Kind::Call, .type = type, .name = std::move(name), .operands = std::move(operands)});
}

class Widener {
public:
    Widener(std::string index, std::set<std::string>& wideOperands)
        : index_(std::move(index)), wideOperands_(wideOperands)
    {
    }

    bool hasFailed() const { return hasFailed_; }

    void widen(Block& block)
    {
        for (Statement& statement : block) {
            if (statement.kind == Statement::Kind::Loop && widenDotProduct(statement))
                continue;
            // Only reals may differ between the four, so all take the same loops and branches.
            if (statement.value.type() == Type::Real)
                statement.value = widened(statement.value);
            else
                hasFailed_ = hasFailed_ || !isUniform(statement.value) || !isUniform(statement.second);
            widen(statement.body);
        }
    }

    /// For a real or a condition.
    Expression widened(const Expression& x)
    {
        if (x.type() != Type::Real && isUniform(x))
            return x.type() == Type::Boolean ? callOf("bvec4", Type::Boolean, {x}) : x;
        if (x.type() == Type::Integer) {
            hasFailed_ = true;
            return x;
        }
        if (x->kind == Kind::Load)
            return widenedLoad(x);
        Expression::Node node = *x.operator->();
        for (Expression& operand : node.operands)
            operand = widened(operand);
        if (x->name == "&&" || x->name == "||" || x->name == "!")
            node.name += ".mask";
        return Expression(std::move(node));
    }

private:
    bool isIndex(const Expression& x) const { return x->kind == Kind::Name && x->name == index_; }

    /// Whether an integer or a condition is the same for all four elements.
    bool isUniform(const Expression& x) const
    {
        if (isIndex(x) || x.type() == Type::Real)
            return false;
        const bool tellsOnlyFours = x->kind == Kind::Call && (x->name == "/" || x->name == "<" || x->name == ">=");
        if (tellsOnlyFours && isConsecutive(x->operands[0]) && isMultipleOfLanes(x->operands[1]))
            return true;
        return std::ranges::all_of(x->operands, [&](const Expression& operand) { return isUniform(operand); });
    }

    /// Whether an integer is a multiple of four for the first element, and one more for each of the others.
    bool isConsecutive(const Expression& x) const
    {
        if (x.type() != Type::Integer)
            return false;
        const Expression rest = x - Expression::named(index_);
        return isUniform(rest) && isAligned(rest);
    }

    /// Whether an integer is a multiple of four for the first element.
    bool isAligned(const Expression& x) const
    {
        if (x->kind != Kind::Sum)
            return isIndex(x) || isMultipleOfLanes(x);
        for (size_t i = 0; i < x->operands.size(); ++i) {
            if (x->factors[i].number() % lanes != 0 && !isAligned(x->operands[i]))
                return false;
        }
        return static_cast<int64_t>(x->number) % lanes == 0;
    }

    Expression inLane(const Expression& x, int64_t lane) const
    {
        return x.with(index_, Expression::named(index_) + lane);
    }

    Expression texel(const Expression& load)
    {
        wideOperands_.insert(load->name);
        return Expression::load(load->name + std::string(FourWide::texelSuffix), Type::Real, load->operands[0]);
    }

    Expression widenedLoad(const Expression& load)
    {
        const Expression& offset = load->operands[0];
        hasFailed_ = hasFailed_ || dependsOnReals(offset);
        if (isUniform(offset))
            return callOf("vec4", Type::Real, {load});
        if (isConsecutive(offset))
            return texel(load);
        return callOf("gather", Type::Real, {load, inLane(load, 1), inLane(load, 2), inLane(load, 3)});
    }

    /// Where a loop only adds up products of a value that the four share and a weight, as in a convolution, it takes
    /// four terms at a time: sixteen products from five texels.
    bool widenDotProduct(Statement& loop)
    {
        if (!loop.value.is(0) || !isMultipleOfLanes(loop.second) || loop.body.size() != 1 ||
            loop.body[0].kind != Statement::Kind::Assign)
            return false;
        Expression& total = loop.body[0].value;
        const Expression sum = Expression::named(loop.body[0].name, Type::Real);
        if (total->name != "+" || total->operands[0] != sum || total->operands[1]->name != "*")
            return false;
        const Expression shared = total->operands[1]->operands[0];
        const Expression weight = total->operands[1]->operands[1];
        const auto inTerm = [&](const Expression& x, int64_t term) {
            return x.with(loop.name, Expression::named(loop.name) * lanes + term);
        };
        const auto runsWithLoop = [&](const Expression& load) {
            const Expression first = inTerm(load->operands[0], 0);
            return (inTerm(load->operands[0], 1) - first).is(1) && isAligned(first) && !dependsOnReals(first);
        };
        if (shared->kind != Kind::Load || weight->kind != Kind::Load || !isUniform(shared->operands[0]) ||
            !runsWithLoop(shared))
            return false;

        // A texel of weights is either one term of all four elements, or four terms of one.
        const bool hasTermTexels = isConsecutive(weight->operands[0]);
        if (!hasTermTexels && !(runsWithLoop(weight) && runsWithLoop(inLane(weight, 1))))
            return false;
        Indices factors{texel(inTerm(shared, 0))};
        for (int64_t i = 0; i < lanes; ++i)
            factors.push_back(texel(hasTermTexels ? inTerm(weight, i) : inTerm(inLane(weight, i), 0)));
        total = sum + callOf(hasTermTexels ? "matrix_times_vector" : "vector_times_matrix", Type::Real, factors);
        loop.second = loop.second / lanes;
        return true;
    }

    std::string index_;
    std::set<std::string>& wideOperands_;
    bool hasFailed_ = false;
};

/// Makes one loop of all, for a kernel that only picks values. Each of the four then finds its own indices.
void flattenLoops(Kernel& kernel)
{
    Kernel::Loop whole{{}, kernel.count()};
    for (const Kernel::Loop& loop : kernel.loops)
        whole.name += loop.name;
    const Indices indices = unravelled(Expression::named(whole.name), kernel.extents());
    for (size_t i = 0; i < indices.size(); ++i)
        kernel.element.result = kernel.element.result.with(kernel.loops[i].name, indices[i]);
    kernel.loops = {whole};
}

} // namespace

std::optional<FourWide> FourWide::of(Kernel kernel)
{
    mergeLoops(kernel);
    // So that an image of three channels is in RGBA too, like the variables whose textures it is to share.
    if (kernel.loops.size() > 1 && kernel.loops.back().extent.number() % lanes != 0 &&
        kernel.element.statements.empty())
        flattenLoops(kernel);
    // After a lone loop's end, the rest of the last texel is never read.
    if (kernel.type != Type::Real || kernel.loops.empty() ||
        (kernel.loops.size() > 1 && kernel.loops.back().extent.number() % lanes != 0))
        return std::nullopt;
    FourWide wide{std::move(kernel), {}};
    Widener widener(wide.kernel.loops.back().name, wide.wideOperands);
    widener.widen(wide.kernel.element.statements);
    wide.kernel.element.result = widener.widened(wide.kernel.element.result);
    return widener.hasFailed() ? std::nullopt : std::optional(std::move(wide));
}

Language FourWide::language()
{
    Language language = glsl();
    language.scalar = std::make_shared<Language>(glsl());
    language.types[static_cast<size_t>(Type::Real)] = "vec4";
    language.real = "vec4({0})";
    language.infinity = "vec4(" + language.infinity + ")";
    language.notANumber = "vec4(" + language.notANumber + ")";
    const std::map<std::string, std::string> comparisons{{"<", "lessThan"},    {"<=", "lessThanEqual"},
                                                         {">", "greaterThan"}, {">=", "greaterThanEqual"},
                                                         {"==", "equal"},      {"!=", "notEqual"}};
    for (const auto& [symbol, function] : comparisons) {
        language.spellings[symbol] = function + "({0}, {1})";
        language.spellings[symbol + ".integer"] = "{0} " + symbol + " {1}";
    }
    for (const auto& [name, spelling] : std::map<std::string, std::string>{
             {"?", "mix({2}, {1}, {0})"},
             {"?.integer", "{0} ? {1} : {2}"},
             {"&&.mask", "bvec4(ivec4({0}) & ivec4({1}))"},
             {"||.mask", "bvec4(ivec4({0}) | ivec4({1}))"},
             {"!.mask", "not({0})"},
             {"is_nan", "greaterThan(floatBitsToInt({0}) & 0x7fffffff, ivec4(0x7f800000))"},
             {"is_inf", "equal(floatBitsToInt({0}) & 0x7fffffff, ivec4(0x7f800000))"},
             {"to_real", "vec4({0})"},
             {"vec4", "vec4({0})"},
             {"bvec4", "bvec4({0})"},
             {"gather", "vec4({0}, {1}, {2}, {3})"},
             {"matrix_times_vector", "mat4({1}, {2}, {3}, {4}) * {0}"},
             {"vector_times_matrix", "{0} * mat4({1}, {2}, {3}, {4})"},
         })
        language.spellings[name] = spelling;
    return language;
}

} // namespace axiscope::code
