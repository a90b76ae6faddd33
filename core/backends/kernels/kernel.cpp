#include "core/backends/kernels/kernel.h"

namespace axiscope::code {
namespace {

void forEachExpression(const Kernel& kernel, const std::function<void(const Expression&)>& visit)
{
    forEachExpression(kernel.element.statements, visit);
    visit(kernel.element.result);
}

size_t loopsIn(const Block& block)
{
    size_t count = 0;
    for (const Statement& statement : block)
        count += (statement.kind == Statement::Kind::Loop ? 1 : 0) + loopsIn(statement.body);
    return count;
}

void substitute(Block& block, const std::string& name, const Expression& value)
{
    for (Statement& statement : block) {
        statement.value = statement.value.with(name, value);
        statement.second = statement.second.with(name, value);
        substitute(statement.body, name, value);
    }
}

/// Whether one step of `outer` always counts as much as all steps of `inner`.
bool walksAlike(const Expression& whole, const std::string& outer, const Kernel::Loop& inner)
{
    const auto isIndex = [](const Expression& x, const std::string& name) {
        return x->kind == Expression::Kind::Name && x->name == name;
    };
    if (isIndex(whole, outer) || isIndex(whole, inner.name))
        return false;
    Extent imbalance = 0;
    for (size_t i = 0; i < whole->operands.size(); ++i) {
        const Expression& operand = whole->operands[i];
        const bool isTerm = whole->kind == Expression::Kind::Sum;
        if (isTerm && isIndex(operand, outer))
            imbalance = imbalance + whole->factors[i];
        else if (isTerm && isIndex(operand, inner.name))
            imbalance = imbalance - whole->factors[i] * inner.extent;
        else if (!walksAlike(operand, outer, inner))
            return false;
    }
    return imbalance == 0;
}

class LoopMerger {
public:
    explicit LoopMerger(Kernel& kernel)
    {
        for (const Kernel::Operand& operand : kernel.operands)
            names_.claim(operand.name);
        forEachExpression(kernel, [&](const Expression& whole) {
            whole.forEachPart([&](const Expression& part) {
                names_.claim(part->name);
                return true;
            });
        });
    }

    /// Where it can, makes `inner` stand for both loops in `formula`.
    bool merge(const Kernel::Loop& outer, Kernel::Loop& inner, Formula& formula)
    {
        bool alike = walksAlike(formula.result, outer.name, inner);
        forEachExpression(formula.statements,
                          [&](const Expression& whole) { alike = alike && walksAlike(whole, outer.name, inner); });
        if (!alike)
            return false;
        const std::string both = names_.claim(outer.name + inner.name);
        for (const auto& [name, value] :
             {std::pair(outer.name, Expression(0)), {inner.name, Expression::named(both)}}) {
            substitute(formula.statements, name, value);
            formula.result = formula.result.with(name, value);
        }
        inner = {both, outer.extent * inner.extent};
        return true;
    }

    void mergeWithin(Block& block)
    {
        for (Statement& outer : block) {
            while (isPlainLoop(outer) && outer.body.size() == 1 && isPlainLoop(outer.body[0])) {
                Kernel::Loop inner = loopOf(outer.body[0]);
                Formula body{outer.body[0].body, 0};
                if (!merge(loopOf(outer), inner, body))
                    break;
                outer = {Statement::Kind::Loop, inner.name, 0, inner.extent, std::move(body.statements)};
            }
            mergeWithin(outer.body);
        }
    }

private:
    static bool isPlainLoop(const Statement& statement)
    {
        return statement.kind == Statement::Kind::Loop && statement.value.is(0) && statement.second.extent();
    }
    static Kernel::Loop loopOf(const Statement& loop) { return {loop.name, loop.second.extent().value()}; }

    UniqueNames names_;
};

} // namespace

Shape Kernel::extents() const
{
    Shape all;
    for (const Loop& loop : loops)
        all.push_back(loop.extent);
    return all;
}

Expression Kernel::position() const
{
    Expression offset = 0;
    for (const Loop& loop : loops)
        offset = offset * loop.extent + Expression::named(loop.name);
    return offset;
}

bool Kernel::readsOnlyAtPosition(const Operand& operand) const
{
    const Expression own = position();
    bool only = afterwards.empty();
    forEachExpression(*this, [&](const Expression& whole) {
        whole.forEachPart([&](const Expression& part) {
            if (part->kind == Expression::Kind::Load && part->name == operand.name)
                only = only && (part->operands[0] - own).is(0);
            return only;
        });
    });
    return only;
}

size_t Kernel::loopCount() const
{
    return loops.size() + loopsIn(element.statements);
}

void mergeLoops(Kernel& kernel)
{
    LoopMerger merger(kernel);
    for (size_t i = 1; i < kernel.loops.size();) {
        if (merger.merge(kernel.loops[i - 1], kernel.loops[i], kernel.element))
            kernel.loops.erase(kernel.loops.begin() + static_cast<ptrdiff_t>(i) - 1);
        else
            ++i;
    }
    merger.mergeWithin(kernel.element.statements);
}

void forEachExpression(const Block& block, const std::function<void(const Expression&)>& visit)
{
    for (const Statement& statement : block) {
        visit(statement.value);
        visit(statement.second);
        forEachExpression(statement.body, visit);
    }
}

Expression Writer::let(const std::string& name, const Expression& value)
{
    if (value->operands.empty())
        return value;
    block_.push_back({Statement::Kind::Constant, claim(name), value});
    return Expression::named(block_.back().name, value.type());
}

Expression Writer::variable(const std::string& name, const Expression& initial)
{
    block_.push_back({Statement::Kind::Variable, claim(name), initial});
    return Expression::named(block_.back().name, initial.type());
}

void Writer::assign(const Expression& variable, const Expression& value)
{
    block_.push_back({Statement::Kind::Assign, variable->name, converted(value, variable.type())});
}

void Writer::store(const Expression& offset, const Expression& value)
{
    block_.push_back({Statement::Kind::Store, Kernel::output, value, offset});
}

void Writer::loop(const std::string& name, const Expression& first, const Expression& end,
                  const std::function<void(const Expression&)>& body)
{
    const Expression trips = end - first;
    if (trips.is(1))
        return body(first);
    if ((trips <= 0).is(1))
        return;
    const std::string index = claim(name);
    nest({Statement::Kind::Loop, index, first, end}, [&] { body(Expression::named(index)); });
}

void Writer::when(const Expression& condition, const std::function<void()>& body)
{
    if (condition.is(1))
        body();
    else if (!condition.is(0))
        nest({Statement::Kind::If, {}, condition}, body);
}

void Writer::loops(const std::vector<std::string>& names, const Shape& extents,
                   const std::function<void(const Indices&)>& body)
{
    Indices indices(extents.size());
    const std::function<void(size_t)> from = [&](size_t axis) {
        if (axis == extents.size())
            return body(indices);
        loop(names[axis], 0, extents[axis], [&](const Expression& index) {
            indices[axis] = index;
            from(axis + 1);
        });
    };
    from(0);
}

void Writer::nest(Statement statement, const std::function<void()>& body)
{
    Block outer = take();
    body();
    statement.body = std::exchange(block_, std::move(outer));
    block_.push_back(std::move(statement));
}

} // namespace axiscope::code
