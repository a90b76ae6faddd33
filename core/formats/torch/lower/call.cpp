#include "core/formats/torch/lower/call.h"

#include "core/support/text.h"

namespace axiscope::torch_format {
namespace {

[[noreturn]] void blockOn(std::string_view name)
{
    throw Declined(Problem::Kind::Blocked, fmt::format("Its argument {} must be known before it runs.", quote(name)));
}

} // namespace

AtenCall::AtenCall(NodeLowering& lowering)
    : node(lowering), asked_(lowering.inputs().size()), resultCount_(lowering.node().outputs.size())
{
    if (node.source().inputs.size() != asked_.size())
        fail("Each of its inputs needs the name of an argument.");
}

bool AtenCall::has(std::string_view name) const
{
    return findAttribute(node.source().values, name) != nullptr ||
           std::ranges::count(node.source().inputs, name, &SourceInput::role) > 0;
}

NodeLowering& AtenCall::requireGiven(std::string_view name)
{
    // Another overload has other arguments.
    if (!has(name))
        node.decline(fmt::format("these arguments, which lack {}", quote(name)));
    return node;
}

Term AtenCall::self()
{
    if (!node.hasInput(0))
        node.decline("these arguments, of which none is a tensor");
    asked_[0] = true;
    return first_ ? first_ : node.term(0);
}

Terms AtenCall::tensors(std::string_view name)
{
    Terms found;
    for (size_t i = 0; i < asked_.size(); ++i) {
        if (node.source().inputs[i].role == name) {
            if (!node.hasInput(i) && name != "indices")
                node.decline("a None in " + quote(name));
            asked_[i] = true;
            found.push_back(node.term(i));
        }
    }
    return found;
}

Term AtenCall::optional(std::string_view name)
{
    const Terms found = tensors(name);
    if (found.size() > 1)
        node.decline("a list as " + quote(name));
    return found.empty() ? Term() : found.front();
}

Term AtenCall::tensor(std::string_view name)
{
    const Term found = optional(name);
    if (!found)
        node.decline("these arguments, which lack the tensor " + quote(name));
    return found;
}

Term AtenCall::operand(std::string_view name)
{
    const AttributeValue* value = requireGiven(name).attribute(name);
    if (const auto* whole = std::get_if<int64_t>(value))
        return Term::value(node, Tensor::of<int64_t>({}, {*whole}));
    if (const auto* real = std::get_if<double>(value))
        return Term::value(node, Tensor::of<double>({}, {*real}));
    return tensor(name);
}

Term AtenCall::operand(std::string_view name, ElementType type)
{
    return has(name) ? operand(name).cast(type) : Term();
}

Terms AtenCall::sizes(std::string_view name)
{
    const AttributeValue* value = requireGiven(name).attribute(name);
    Terms computed = tensors(name);
    for (Term& number : computed) {
        if (!number || number.rank() != 0 || !isInteger(number.type()))
            node.decline("a tensor as " + quote(name));
        number = number.folded().cast(ElementType::Int64).unsqueezed({0});
    }
    if (value == nullptr)
        return computed;
    Terms all;
    const auto add = [&](int64_t number) { all.push_back(Term::value(node, Tensor::list({number}))); };
    if (const auto* words = std::get_if<std::vector<std::string>>(value)) {
        auto next = computed.begin();
        for (const std::string& word : *words) {
            if (const auto number = parseInteger(word))
                add(*number);
            else if (next != computed.end())
                all.push_back(*next++);
            else
                fail("The argument {} lists {}, which is no input.", quote(name), quote(word));
        }
    } else if (std::holds_alternative<std::string>(*value)) {
        node.decline(fmt::format("{}={}", name, displayAttribute(*value)));
    } else {
        std::ranges::for_each(node.attribute(name, Dims()), add);
    }
    return all;
}

Term AtenCall::size(std::string_view name, std::optional<int64_t> usual)
{
    if (usual && !has(name))
        return Term::value(node, Tensor::list({*usual}));
    const Terms all = sizes(name);
    if (all.size() != 1)
        node.decline("a list as " + quote(name));
    return all.front();
}

Dims AtenCall::integers(std::string_view name, const std::optional<Dims>& usual)
{
    if (usual && !has(name))
        return *usual;
    Dims numbers;
    for (const Term& item : sizes(name)) {
        if (!item.info().integers())
            blockOn(name);
        numbers.push_back(item.info().integers()->at(0));
    }
    return numbers;
}

int64_t AtenCall::integer(std::string_view name, std::optional<int64_t> usual)
{
    const std::optional<Dims> known = size(name, usual).info().integers();
    if (!known)
        blockOn(name);
    return known->at(0);
}

double AtenCall::real(std::string_view name, double usual)
{
    if (!has(name))
        return usual;
    const Tensor known = operand(name).info().value;
    if (!known.isPresent() || known.count() != 1)
        blockOn(name);
    return known.reals()[0];
}

size_t AtenCall::choice(std::string_view name, std::initializer_list<std::string_view> words)
{
    const std::string word = node.attribute(name, std::string(*words.begin()));
    const auto* found = std::ranges::find(words, word);
    if (found == words.end())
        node.decline(fmt::format("{}={}", name, quote(word)));
    return static_cast<size_t>(found - words.begin());
}

int64_t AtenCall::axis(std::string_view name, size_t rank, std::optional<int64_t> usual)
{
    return static_cast<int64_t>(axisPosition(integer(name, usual), std::max<size_t>(rank, 1)));
}

void AtenCall::ignore(std::initializer_list<std::string_view> names)
{
    node.ignore(names);
    for (const std::string_view name : names)
        tensors(name);
}

ElementType AtenCall::type()
{
    const ElementType type =
        has("dtype") ? parseElementType(node.attribute("dtype", std::string())).value_or(ElementType::Unknown)
        : wants(0)   ? node.info(node.node().output()).type
                     : ElementType::Unknown;
    if (type == ElementType::Unknown)
        node.decline("a result of unknown type");
    return type;
}

void AtenCall::redirect(const Term& first, size_t results)
{
    first_ = first;
    resultCount_ = results;
}

void AtenCall::finish(const Terms& results)
{
    ignore({"out"});
    choice("layout", {"strided"});
    for (size_t i = 0; i < asked_.size(); ++i) {
        if (!asked_[i])
            node.decline("the argument " + quote(node.source().inputs[i].role));
    }
    for (size_t i = 0; i < results.size(); ++i) {
        if (wants(i) && results[i])
            results[i].cast(i == 0 ? type() : Term(node, node.node().output(i)).type()).give(i);
    }
}

void Rules::insert(std::string_view types, const Rule& rule)
{
    for (std::string type : split(types, ' ')) {
        if (type.ends_with('!')) {
            type.pop_back();
            rules_[type + '_'] = rule;
        }
        rules_[type] = rule;
    }
}

ElementType promoted(const Terms& operands)
{
    using enum ElementType;
    const auto kindOf = [](ElementType type) { return isFloat(type) ? 2 : type == Bool ? 0 : 1; };
    const auto wider = [&](ElementType a, ElementType b) {
        if (a == Unknown || a == b || kindOf(a) != kindOf(b))
            return a == Unknown || kindOf(b) > kindOf(a) ? b : a;
        if (bitsOf(a) == bitsOf(b))
            return isFloat(a) ? Float32 : bitsOf(a) == 8 ? Int16 : Int64;
        return bitsOf(a) > bitsOf(b) ? a : b;
    };
    // Those of tensors with axes, of tensors without, and of Python's numbers.
    std::array<ElementType, 3> groups{};
    for (const Term& operand : operands) {
        const bool isNumber = operand.rank() == 0 && operand.info().value.isPresent() && bitsOf(operand.type()) == 64;
        ElementType& group = groups[isNumber ? 2 : operand.rank() == 0 ? 1 : 0];
        group = wider(group, isNumber && isFloat(operand.type()) ? Float32 : operand.type());
    }
    ElementType result = Unknown;
    for (const ElementType type : groups)
        result = type != Unknown && (result == Unknown || kindOf(type) > kindOf(result)) ? type : result;
    return result;
}

Term shapedLike(const Term& x, const Term& like)
{
    return x.withShape({like.extents()});
}

Term flattened(const Term& x)
{
    return x.rank() == 0 ? x.unsqueezed({0}) : x.merged(0, std::ssize(x.shape()));
}

Term positionsIn(const Term& x)
{
    return shapedLike(countingUpTo(elementCountOf(x)), x);
}

} // namespace axiscope::torch_format
