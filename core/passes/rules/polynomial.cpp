#include "core/passes/rules/polynomial.h"

#include "core/passes/rules/precision.h"

#include <cmath>

namespace axiscope::passes {
namespace {

using Function = ops::Binary::Function;

/// These bound the work at each node. The forms that are recognised stay well within them.
constexpr int mostExpansions = 24;
constexpr size_t mostTerms = 8;

/// Whether the operand of a node may be multiplied out. A large constant rounds or overflows, and an unknown that
/// cancels, as in `y - y`, still gives NaN if it is infinite.
bool isKeptIn(const Polynomial& operand, const Polynomial& result, ElementType type)
{
    const auto remains = [&](const auto& factor) {
        return std::ranges::any_of(result.terms(), [&](const auto& term) { return term.first.contains(factor.first); });
    };
    return std::ranges::all_of(operand.terms(), [&](const auto& term) {
        return std::abs(term.second) <= largestRegrouped(type) && std::ranges::all_of(term.first, remains);
    });
}

class PolynomialExpansion {
public:
    PolynomialExpansion(const Graph& graph, const VariableIds& unknowns, std::vector<const Node*>& nodes)
        : graph_(graph), unknowns_(unknowns), nodes_(nodes)
    {
    }

    Polynomial of(VariableId variable)
    {
        if (std::ranges::count(unknowns_, variable) > 0)
            return Polynomial(variable);
        if (const auto number = scalarOf(graph_, variable))
            return Polynomial(*number);
        const Node* node = plainProducer(graph_, variable);
        if (node == nullptr || !isArithmetic(*node) || ++expansions_ > mostExpansions)
            return Polynomial(variable);
        const std::optional<Polynomial> result = through(*node);
        if (!result || result->terms().size() > mostTerms)
            return Polynomial(variable);
        if (std::ranges::count(nodes_, node) == 0)
            nodes_.push_back(node);
        return *result;
    }

private:
    std::optional<Polynomial> through(const Node& node)
    {
        const Polynomial a = of(node.input(0));
        if (computes(&node, ops::Unary::Function::Neg))
            return a * -1;
        if (node.op.is<ops::Unary>())
            return a.reciprocal();
        if (computes(&node, Function::Pow)) {
            const auto power = scalarOf(graph_, node.input(1));
            return power == 2 || power == 3 ? std::optional(power == 2 ? a * a : a * a * a) : std::nullopt;
        }
        const Polynomial second = of(node.input(1));
        const std::optional<Polynomial> b = computes(&node, Function::Div) ? second.reciprocal() : second;
        if (!b)
            return std::nullopt;
        const bool adds = computes(&node, Function::Add) || computes(&node, Function::Sub);
        const Polynomial result = adds ? a + *b * (computes(&node, Function::Sub) ? -1 : 1) : a * *b;
        const ElementType type = graph_.info(node.output()).type;
        return isKeptIn(a, result, type) && isKeptIn(*b, result, type) ? std::optional(result) : std::nullopt;
    }

    const Graph& graph_;
    const VariableIds& unknowns_;
    std::vector<const Node*>& nodes_;
    int expansions_ = 0;
};

} // namespace

Polynomial::Polynomial(double number)
{
    add({}, number);
}

Polynomial::Polynomial(VariableId unknown, int power)
{
    add({{unknown, power}}, 1);
}

Polynomial Polynomial::of(const Graph& graph, VariableId variable, const VariableIds& unknowns,
                          std::vector<const Node*>& nodes)
{
    return PolynomialExpansion(graph, unknowns, nodes).of(variable);
}

void Polynomial::add(const Monomial& monomial, double coefficient)
{
    if ((terms_[monomial] += coefficient) == 0)
        terms_.erase(monomial);
}

bool Polynomial::isCloseTo(const Polynomial& other, double tolerance) const
{
    return std::ranges::equal(terms_, other.terms_, [&](const auto& a, const auto& b) {
        return a.first == b.first && std::abs(a.second - b.second) <= tolerance * std::abs(b.second);
    });
}

Polynomial Polynomial::operator+(const Polynomial& other) const
{
    Polynomial sum = *this;
    for (const auto& [monomial, coefficient] : other.terms_)
        sum.add(monomial, coefficient);
    return sum;
}

Polynomial Polynomial::operator*(const Polynomial& other) const
{
    Polynomial result;
    for (const auto& [ours, a] : terms_) {
        for (const auto& [theirs, b] : other.terms_) {
            Monomial both = ours;
            for (const auto& [unknown, power] : theirs) {
                if ((both[unknown] += power) == 0)
                    both.erase(unknown);
            }
            result.add(both, a * b);
        }
    }
    return result;
}

std::optional<Polynomial> Polynomial::reciprocal() const
{
    if (terms_.size() != 1)
        return std::nullopt;
    Monomial monomial = terms_.begin()->first;
    for (auto& entry : monomial)
        entry.second = -entry.second;
    Polynomial result;
    result.add(monomial, 1 / terms_.begin()->second);
    return result;
}

bool isArithmetic(const Node& node)
{
    const auto* binary = node.op.as<ops::Binary>();
    return (binary != nullptr && binary->function <= Function::Pow) || computes(&node, ops::Unary::Function::Neg) ||
           computes(&node, ops::Unary::Function::Reciprocal);
}

VariableIds arithmeticSources(const Graph& graph, VariableId variable, int depth)
{
    VariableIds found{variable};
    for (size_t next = 0; depth-- > 0;) {
        for (const size_t end = found.size(); next < end; ++next) {
            const Node* node = graph.producer(found[next]);
            if (node == nullptr || !isArithmetic(*node))
                continue;
            for (const VariableId input : node->inputs) {
                if (input != VariableId::None && valueOf(graph, input) == nullptr &&
                    std::ranges::count(found, input) == 0)
                    found.push_back(input);
            }
        }
    }
    return found;
}

} // namespace axiscope::passes
