#include "core/formats/torch/read/sizes.h"

#include "core/formats/torch/lower/call.h"
#include "core/support/text.h"

// Python's numbers, which are scalars of 64 bits here, and the checks on them.
namespace axiscope::torch_format {
namespace {

[[noreturn]] void failCondition(const std::string& condition)
{
    throw Diagnostic(
        fmt::format("The program holds only where {}, and these inputs don't meet that.", printable(condition)),
        "Give inputs or --shape for other sizes, or export the model for these.");
}

Terms lowerGuards(AtenCall& call)
{
    std::map<std::string, Extent, std::less<>> extents;
    for (const SourceInput& input : call.node.source().inputs) {
        const Term x = call.tensor(input.role);
        for (size_t axis = 0; axis < x.rank(); ++axis)
            extents[fmt::format("{}.shape[{}]", input.role, axis)] = x.shape()[axis];
    }
    const auto lookUp = [&](std::string_view word) {
        const auto found = extents.find(word);
        return found != extents.end() && found->second.isNumber() ? found->second : Extent::unknown();
    };
    for (const std::string& condition : call.node.attribute("conditions", std::vector<std::string>())) {
        if (evaluated(condition, lookUp) == 0)
            failCondition(condition);
    }
    return {};
}

Terms lowerAssertion(AtenCall& call)
{
    const Tensor holds = call.operand("self").info().value;
    const std::string message = call.node.attribute("assert_msg", std::string());
    if (holds.isPresent() && holds.count() == 1 && holds.reals()[0] == 0)
        failCondition("this assertion holds: " + quote(message));
    return {};
}

Term lowerStride(AtenCall& call, const Term& x)
{
    const auto axis = static_cast<size_t>(call.axis("dim", x.rank()));
    const Dims strides = call.integers("self_stride", Dims());
    if (strides.empty())
        return x.extents(static_cast<int64_t>(axis) + 1).then(ops::Reduce{ops::Reduce::Function::Product, false});
    if (x.dims() != call.integers("self_size") || axis >= strides.size())
        call.node.decline("other sizes than the example's");
    return x.list({strides[axis]}).squeezed({0});
}

} // namespace

void addSizeRules(Rules& rules)
{
    rules.add("sym_size", [](AtenCall& call, const Term& x) { return x.extent(call.integer("dim")).squeezed({0}); });
    rules.add("sym_numel", [](AtenCall&, const Term& x) { return elementCountOf(x); });
    rules.add("sym_stride", lowerStride);
    rules.add("sym_storage_offset", [](AtenCall& call, const Term& x) {
        call.ignore({"self_size", "self_stride"});
        if (call.has("self_offset"))
            x.dims(); // The offset is the example's, so it holds only for fixed extents.
        return call.size("self_offset", 0).squeezed({0});
    });
    rules.add("sym_is_contiguous", [](AtenCall& call, const Term& x) {
        call.choice("memory_format", {"contiguous_format"});
        call.ignore({"self_size", "self_stride"});
        return x.list({call.has("self_stride") ? 0 : 1}).squeezed({0});
    });
    rules.add("item _local_scalar_dense", [](AtenCall&, const Term& x) { return x.squeezed(sequence(0, x.rank())); });
    // The declared type makes these a cast.
    rules.add("torch.sym_float torch.sym_int math.trunc", [](AtenCall&, const Term& x) { return x; });
    rules.add("torch.sym_ite", [](AtenCall& call, const Term& holds) {
        const Term whenTrue = call.operand("t").cast(call.type());
        return holds.choose(whenTrue, call.operand("f").cast(call.type()));
    });
    rules.add("_guards", lowerGuards);
    rules.add("_assert_scalar _assert_async", lowerAssertion);
    rules.add("sym_constrain_range sym_constrain_range_for_size", [](AtenCall& call) {
        call.ignore({"size", "min", "max"}); // Assertions beside it check the same.
        return Terms();
    });
}

} // namespace axiscope::torch_format
