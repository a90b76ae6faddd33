#include "core/builder/complex_term.h"
#include "core/builder/signal_terms.h"
#include "core/composites/fourier.h"
#include "core/formats/torch/lower/call.h"
#include "core/support/text.h"

// The rules for calls with complex numbers.
namespace axiscope::torch_format {
namespace {

bool isComplex(AtenCall& call, const std::string& name)
{
    return std::ranges::count(call.node.attribute("complex", std::vector<std::string>()), name) > 0;
}

ComplexTerm complexOperand(AtenCall& call, const std::string& name)
{
    const Term x = call.operand(name).cast(call.type());
    return isComplex(call, name) ? ComplexTerm::ofPairs(x) : ComplexTerm{x, x.like(0)};
}

/// What a transform of `count` samples is multiplied by, given that the canonical inverse divides by that count.
Term normalized(const Term& x, const Term& count, int64_t halfPowers)
{
    return halfPowers == 0
               ? x
               : x * count.cast(x.type()).binary(ops::Binary::Function::Pow, static_cast<double>(halfPowers) / 2);
}

/// A transform along several axes, of which the last may be one-sided.
Term transformed(AtenCall& call, const Term& given, bool inverse, bool oneSided, const Dims& usualAxes)
{
    const bool isKernel = call.has("normalization");
    Term x = (isComplex(call, "self") ? given : given.unsqueezed({-1})).cast(call.type());
    const size_t rank = x.rank() - 1;
    Terms lengths = call.has("n") ? call.sizes("n") : call.has("s") ? call.sizes("s") : Terms();
    const size_t first = lengths.empty() ? 0 : rank - std::min(rank, lengths.size());
    const std::vector<size_t> axes =
        axisPositions(call.integers("dim", usualAxes.empty() ? sequence(first, rank) : usualAxes), rank);
    if (axes.empty() || (!lengths.empty() && lengths.size() != axes.size()))
        fail("Its lengths don't fit its axes.");
    lengths.resize(axes.size());
    if (call.has("last_dim_size"))
        lengths.back() = call.size("last_dim_size");
    // The result is divided by the count to the power of 0, 1/2 or 1.
    const auto forwards = static_cast<int64_t>(call.choice("norm", {"backward", "ortho", "forward"}));
    const int64_t halfPowers = isKernel ? call.integer("normalization") : inverse ? 2 - forwards : forwards;
    for (size_t step = 0; step < axes.size(); ++step) {
        const size_t i = inverse ? step : axes.size() - 1 - step;
        const auto axis = static_cast<int64_t>(axes[i]);
        composites::FourierTransform op;
        op.inverse = inverse;
        op.oneSided = oneSided && i + 1 == axes.size();
        Term length = op.inverse && op.oneSided ? (x.extent(axis) - 1) * 2 : x.extent(axis);
        length = (lengths[i] && lengths[i].info().integers() != Dims{-1} ? lengths[i] : length).squeezed({0});
        x = normalized(x.then(op, {length, Tensor::of<int64_t>({}, {axis})}), length, (inverse ? 2 : 0) - halfPowers);
    }
    return inverse && oneSided ? x.squeezed({-1}) : x;
}

Term lowerShortTimeTransform(AtenCall& call, const Term& given)
{
    call.ignore({"return_complex"});
    if (isComplex(call, "self") || isComplex(call, "window"))
        call.node.decline("a complex signal");
    const int64_t length = call.integer("n_fft");
    const int64_t taps = call.integer("win_length", length);
    if (taps < 1 || taps > length)
        fail("Its window must have from 1 to {} samples, but has {}.", length, taps);
    Term x = given.unsqueezed(given.rank() == 1 ? Dims{0} : Dims());
    constexpr std::array borders{Border::Reflect, Border::Constant, Border::Edge, Border::Wrap};
    const Border border = borders[call.choice("pad_mode", {"reflect", "constant", "replicate", "circular"})];
    if (call.flag("center"))
        x = x.padded({0, length / 2}, {0, length / 2}, border);
    const Term window = (call.has("window") ? call.tensor("window") : x.filled({taps}, 1))
                            .padded({(length - taps) / 2}, {(length - taps + 1) / 2});
    composites::ShortTimeFourierTransform op;
    op.oneSided = call.flag("onesided", true);
    const Term frames =
        x.unsqueezed({-1}).then(op, {call.size("hop_length", length / 4).squeezed({0}), window.cast(x.type())});
    return normalized(frames, x.list({length}), call.flag("normalized") ? -1 : 0)
        .transposed({0, 2, 1, 3})
        .squeezed(given.rank() == 1 ? Dims{0} : Dims());
}

void addTransformRules(Rules& rules)
{
    for (const auto& [ending, axes] : {std::pair("", Dims{-1}), {"2", Dims{-2, -1}}, {"n", Dims()}}) {
        for (const std::string kind : {"fft", "ifft", "rfft", "irfft"}) {
            rules.add("fft_" + kind + ending, [kind, axes](AtenCall& call, const Term& x) {
                return transformed(call, x, kind.starts_with('i'), kind.ends_with("rfft"), axes);
            });
        }
    }
    rules.add("_fft_r2c",
              [](AtenCall& call, const Term& x) { return transformed(call, x, false, call.flag("onesided"), {}); });
    rules.add("_fft_c2r", [](AtenCall& call, const Term& x) { return transformed(call, x, true, true, {}); });
    rules.add("_fft_c2c",
              [](AtenCall& call, const Term& x) { return transformed(call, x, !call.flag("forward"), false, {}); });
    rules.add("stft", lowerShortTimeTransform);
}

} // namespace

void addComplexRules(Rules& complex, const Rules& real)
{
    addTransformRules(complex);
    // These treat both parts alike.
    for (const std::string& type :
         split("alias clone contiguous detach lift_fresh_copy resolve_conj view reshape _unsafe_view flatten unflatten "
               "squeeze unsqueeze "
               "expand permute transpose slice select narrow index index_select flip roll neg sum mean",
               ' ')) {
        complex.add(type, [rule = real.all().at(type)](AtenCall& call, const Term& x) {
            ComplexTerm z = ComplexTerm::ofPairs(x);
            if (!isComplex(call, "self") || call.has("dtype"))
                call.node.decline("complex numbers of another type");
            for (Term* part : {&z.real, &z.imaginary}) {
                call.redirect(*part, 1);
                *part = rule(call).at(0);
            }
            return z.pairs();
        });
    }
    complex.add("to _to_copy", [](AtenCall& call, const Term& x) {
        call.ignore({"other"});
        return isComplex(call, "self") == isComplex(call, "result") ? x
               : isComplex(call, "self")                            ? Term()
                                                                    : ComplexTerm{x, x.like(0)}.pairs();
    });
    complex.add("view_as_real view_as_complex", [](AtenCall&, const Term& x) { return x; });
    complex.add("real", [](AtenCall&, const Term& x) { return ComplexTerm::partOf(x, 0); });
    complex.add("imag", [](AtenCall&, const Term& x) { return ComplexTerm::partOf(x, 1); });
    complex.add("abs", [](AtenCall&, const Term& x) { return x.reduced(ops::Reduce::Function::L2, {-1}, false); });
    complex.add("angle", [](AtenCall&, const Term& x) {
        const ComplexTerm z = ComplexTerm::ofPairs(x);
        return angleOf(z.imaginary, z.real);
    });
    complex.add("conj _conj", [](AtenCall&, const Term& x) { return x * x.list({1, -1}).cast(x.type()); });
    complex.add("complex", [](AtenCall& call, const Term& x) { return ComplexTerm{x, call.tensor("imag")}.pairs(); });
    complex.add("polar", [](AtenCall& call, const Term& length) {
        return ComplexTerm::polar(length, call.tensor("angle")).pairs();
    });
    complex.add("mul", [](AtenCall& call) {
        const ComplexTerm a = complexOperand(call, "self");
        return (a * complexOperand(call, "other")).pairs();
    });
    for (const auto& [type, function] :
         {std::pair("add", ops::Binary::Function::Add), {"sub", ops::Binary::Function::Sub}}) {
        complex.add(type, [function](AtenCall& call) {
            const ComplexTerm a = complexOperand(call, "self");
            const ComplexTerm b = complexOperand(call, "other");
            return ComplexTerm{a.real.binary(function, b.real), a.imaginary.binary(function, b.imaginary)}.pairs();
        });
    }
}

} // namespace axiscope::torch_format
