#include "core/passes/export_formulas.h"

namespace axiscope::passes {
namespace {

/// An operand of an einsum, with a letter for each axis.
struct EinsumOperand {
    Term value;
    std::string letters;

    bool has(char letter) const { return letters.find(letter) != std::string::npos; }
    Dims positionsOf(const std::string& some) const
    {
        Dims positions;
        for (const char letter : some)
            positions.push_back(static_cast<int64_t>(letters.find(letter)));
        return positions;
    }
    Dims extentsOf(const std::string& some) const { return permuted(value.dims(), positionsOf(some)); }

    /// Sums over the axes whose letters are not `wanted`.
    EinsumOperand keeping(const std::string& wanted) const
    {
        std::string kept;
        std::string summed;
        for (size_t i = 0; i < letters.size(); ++i) {
            if (letters.find(letters[i]) != i)
                fail("It takes a diagonal, which no matrix product does.");
            (wanted.find(letters[i]) != std::string::npos ? kept : summed) += letters[i];
        }
        return {value.reduced(ops::Reduce::Function::Sum, positionsOf(summed), false), kept};
    }

    Term asMatrices(const std::string& batch, const std::string& rows, const std::string& columns) const
    {
        Dims dims = extentsOf(batch);
        dims.insert(dims.end(), {elementCount(extentsOf(rows)), elementCount(extentsOf(columns))});
        return value.transposed(positionsOf(batch + rows + columns)).reshaped(dims);
    }
};

/// The product of two operands, summed over the letters that both have and that are not `wanted`.
EinsumOperand contracted(EinsumOperand a, EinsumOperand b, const std::string& wanted)
{
    std::string batch;
    std::string rows;
    std::string depth;
    std::string columns;
    for (const char letter : a.letters)
        (!b.has(letter) ? rows : (wanted.find(letter) != std::string::npos ? batch : depth)) += letter;
    std::ranges::copy_if(b.letters, std::back_inserter(columns), [&](char letter) { return !a.has(letter); });
    for (const char letter : batch + depth) {
        const int64_t extent = std::max(a.extentsOf({letter})[0], b.extentsOf({letter})[0]);
        for (EinsumOperand* side : {&a, &b}) {
            Dims dims = side->value.dims();
            dims[side->letters.find(letter)] = extent;
            side->value = side->value.expanded(dims);
        }
    }
    Dims dims = a.extentsOf(batch + rows);
    std::ranges::copy(b.extentsOf(columns), std::back_inserter(dims));
    const Term left = a.asMatrices(batch, rows, depth);
    return {left.then(ops::MatMul(), {b.asMatrices(batch, depth, columns)}).reshaped(dims), batch + rows + columns};
}

} // namespace

Operands operandsOf(const Terms& in)
{
    Operands operands;
    for (const Term& term : in)
        operands.inputs.push_back(term ? &term.info() : nullptr);
    return operands;
}

Terms resizeByGathering(const ops::Resize& op, const Terms& in)
{
    if (!op.hasTables(operandsOf(in)))
        fail("The format can resize this way only from one fixed extent to another. Fix the inputs' shapes.");
    Term x = in[0];
    if (op.method != ops::Resize::Method::Nearest && !isFloat(x.type()))
        fail("The format can't interpolate integers.");
    const std::vector<ops::Resize::AxisTable> tables = op.tables(operandsOf(in));
    // Shapes a table so that its first axis is broadcast along `axis`.
    const auto along = [](const Term& data, const Tensor& table, size_t axis) {
        Dims dims = table.dims();
        dims.resize(data.rank() - axis, 1);
        return Term::constant(data.patch(), table.reshaped(dims));
    };
    for (const ops::Resize::AxisTable& table : tables) {
        const auto axis = static_cast<int64_t>(table.axis);
        const int64_t cells = std::ssize(table.indices) / table.taps;
        const Dims dims = table.taps == 1 ? Dims{cells} : Dims{cells, table.taps};
        x = x.gathered(axis, Term::constant(x.patch(), Tensor::of(dims, table.indices)));
        if (table.taps > 1)
            x = (x * along(x, Tensor::of(dims, table.weights).cast(x.type()), table.axis))
                    .reduced(ops::Reduce::Function::Sum, {axis + 1}, false);
    }
    for (const ops::Resize::AxisTable& table : tables) {
        Tensor isOutside(ElementType::Bool, {std::ssize(table.indices) / table.taps});
        for (const int64_t cell : table.outside)
            isOutside.write<bool>()[cell] = true;
        if (!table.outside.empty())
            x = along(x, isOutside, table.axis).choose(op.outsideValue, x);
    }
    return {x};
}

Terms einsumByProducts(const ops::Einsum& op, const Terms& in)
{
    Terms given = in;
    std::erase_if(given, [](const Term& term) { return !term; });
    const std::vector<std::string> terms = op.terms(operandsOf(given));
    const auto lettersFrom = [&](size_t first) {
        return std::accumulate(terms.begin() + static_cast<std::ptrdiff_t>(first), terms.end(), std::string());
    };
    EinsumOperand product = EinsumOperand{in[0], terms[0]}.keeping(lettersFrom(1));
    for (size_t i = 1; i < given.size(); ++i)
        product = contracted(product, EinsumOperand{in[i], terms[i]}.keeping(product.letters + lettersFrom(i + 1)),
                             lettersFrom(i + 1));
    return {product.value.transposed(product.positionsOf(terms.back()))};
}

} // namespace axiscope::passes
