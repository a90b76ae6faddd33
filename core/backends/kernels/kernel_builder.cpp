#include "core/backends/kernels/kernel_builder.h"

#include "core/backends/kernels/formulas.h"
#include "core/ops/convolution.h"
#include "core/ops/pooling.h"
#include "core/support/text.h"

namespace axiscope::code {
namespace {

/// The order of an operator's image; empty if it has none.
Order orderOf(const Operator& op, const Operands& in)
{
    if (const auto* pool = op.as<ops::GlobalPool>())
        return pool->order;
    if (const auto* columns = op.as<ops::ColumnsToImage>())
        return columns->order;
    return op.place(in).value_or(PlacedWindow()).order;
}

/// Names from a model could be keywords, so only these few are used.
std::vector<std::string> loopNames(const Operator& op, const Operands& in, size_t rank)
{
    const Order order = orderOf(op, in);
    const auto isUsual = [](const std::string& name) {
        return name.size() == 1 && std::string_view("NCDHWT").find(name) != std::string_view::npos;
    };
    const bool fits = order.size() == rank && std::ranges::all_of(order.names(), isUsual) && op.name() != "im2col";
    std::vector<std::string> names;
    for (size_t i = 0; i < rank; ++i)
        names.push_back(fits ? lowercase(order[i]) : std::string(1, "ijklmpq"[i % 7]));
    return names;
}

std::string operandName(const std::string& role)
{
    constexpr auto usual = std::to_array<std::string_view>(
        {"x", "a", "b", "weights", "bias", "slope", "data", "indices", "updates", "columns", "condition", "part"});
    return std::ranges::count(usual, role) > 0 ? role : (role == "first" ? "part" : "other");
}

} // namespace

KernelBuilder::KernelBuilder(const Graph& graph, const Node& node, Operands in, size_t output, ElementType type,
                             bool canScatter)
    : graph(graph),
      node(node),
      in(std::move(in)),
      output(output),
      canScatter(canScatter),
      dims(knownShape(graph, node.output(output)).value()),
      type(storageOf(type))
{
    for (const char* reserved : {Kernel::output, "position", "column"})
        claim(reserved);
    const std::vector<std::string> names = loopNames(node.op, this->in, dims.size());
    for (size_t i = 0; i < dims.size(); ++i) {
        if (dims[i] != 1)
            kernel.loops.push_back({claim(names[i]), dims[i]});
        index.push_back(dims[i] == 1 ? Expression(0) : Expression::named(kernel.loops.back().name));
    }
}

Shape KernelBuilder::dimsOf(size_t input) const
{
    return knownShape(graph, node.input(input)).value();
}

Shape KernelBuilder::stretchedStrides(const Shape& own, const Shape& target)
{
    Shape strides = stridesFor(own);
    for (size_t i = 0; i < own.size(); ++i) {
        const Extent& wanted = target[target.size() - own.size() + i];
        if (own[i] == 1) {
            strides[i] = 0;
        } else if (own[i] != wanted) {
            // Whether it is stretched is known only with the sizes.
            require({own[i], Requirement::Relation::EqualsOrIsOne, wanted});
            strides[i] = strides[i] * minimum(own[i] - 1, 1);
        }
    }
    strides.insert(strides.begin(), target.size() - own.size(), 0);
    return strides;
}

void KernelBuilder::requireConstants(size_t first, size_t end) const
{
    for (size_t i = first; i < std::min(end, in.size()); ++i) {
        if (in.has(i) && !in[i].value.isPresent())
            fail("Its input \"{}\" is computed, but exported code needs it to be a constant.", node.op.inputRole(i));
    }
}

void KernelBuilder::requireSizes(size_t first) const
{
    for (size_t i = first; i < in.size(); ++i) {
        if (!sizesIn(graph, node.input(i)))
            requireConstants(i, i + 1);
    }
}

void KernelBuilder::require(const Requirement& requirement)
{
    if (!requirement.a.isNumber() || !requirement.b.isNumber())
        kernel.requirements.push_back(requirement);
}

void KernelBuilder::requireEqual(const Shape& a, const Shape& b)
{
    for (size_t i = 0; i < std::min(a.size(), b.size()); ++i)
        requireEqual(a[i], b[i]);
}

size_t KernelBuilder::operand(size_t input)
{
    std::vector<Kernel::Operand>& operands = kernel.operands;
    const auto known = std::ranges::find_if(operands, [&](const Kernel::Operand& operand) {
        return operand.input && node.input(*operand.input) == node.input(input);
    });
    if (known != operands.end())
        return static_cast<size_t>(known - operands.begin());
    const Type stored = storageOf(graph.info(node.input(input)).type);
    operands.push_back({claim(operandName(node.op.inputRole(input))), stored, input});
    return operands.size() - 1;
}

Expression KernelBuilder::load(size_t input, const Expression& offset)
{
    const size_t place = operand(input);
    return Expression::load(kernel.operands[place].name, kernel.operands[place].type, offset);
}

Expression KernelBuilder::stretched(size_t input, const Indices& indices, const Shape& target)
{
    const TensorInfo& info = graph.info(node.input(input));
    if (info.count() == 1 && info.value.isPresent()) {
        const double value = info.value.reals()[0];
        if (isFloat(info.type) || (value >= INT32_MIN && value <= INT32_MAX))
            return Expression::literal(storageOf(info.type), value);
    }
    if (const MaybeShape sizes = sizesIn(graph, node.input(input)); sizes && sizes->size() == 1)
        return converted(sizes->front(), storageOf(info.type));
    if (info.count() != 1 && !indices.empty())
        return load(input, offsetOf(indices, stretchedStrides(dimsOf(input), target)));
    requireEqual(info.count(), 1);
    return load(input, 0);
}

std::function<Expression(const Expression&)> KernelBuilder::table(const std::string& name, const Tensor& values)
{
    kernel.operands.push_back({claim(name), storageOf(values.type()), std::nullopt, values});
    return [added = kernel.operands.back()](const Expression& offset) {
        return Expression::load(added.name, added.type, offset);
    };
}

Layer::View KernelBuilder::view(size_t input, const Dims& from)
{
    return {operand(input), permuted(dimsOf(input), from), permuted(stridesOf(input), from)};
}

std::vector<std::string> KernelBuilder::innerNames(size_t count)
{
    std::vector<std::string> names;
    for (size_t i = 0; i < count; ++i)
        names.emplace_back(1, "rsuv"[i % 4]);
    return names;
}

Indices replaced(Indices indices, size_t axis, const Expression& index)
{
    indices[axis] = index;
    return indices;
}

Expression borderCell(KernelBuilder& builder, const Expression& position, const Extent& extent, const Extent& before,
                      const Extent& after, Border border)
{
    if (!mayBePositive(before) && !mayBePositive(after))
        return position;
    builder.requireAtLeast(extent, 1);
    if (border == Border::Edge || !mayBePositive(extent - 1))
        return clamp(position, 0, maximum(extent - 1, 0));
    const Extent period =
        border == Border::Wrap ? extent : (border == Border::Reflect ? maximum(2 * extent - 2, 1) : 2 * extent);
    const Expression phase = (position + floorDiv(maximum(before, 0) + period - 1, period) * period) % period;
    if (border == Border::Wrap)
        return phase;
    const Expression named = builder.let("phase", phase);
    return min(named, period - (border == Border::Reflect ? 0 : 1) - named);
}

} // namespace axiscope::code
