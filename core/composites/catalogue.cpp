#include "core/composites/catalogue.h"

#include "core/composites/attention.h"
#include "core/composites/cumulative_product.h"
#include "core/composites/decompositions.h"
#include "core/composites/determinant.h"
#include "core/composites/dynamic_quantize.h"
#include "core/composites/fourier.h"
#include "core/composites/lstm_variant.h"
#include "core/composites/quantized_recurrent.h"
#include "core/composites/recurrent.h"
#include "core/composites/regions.h"
#include "core/composites/rotary_embedding.h"
#include "core/composites/sampling.h"
#include "core/ops/all.h"

#include <unordered_map>

namespace axiscope::composites {
namespace {

using namespace ops;

template <class Op>
OperatorDefinition composite()
{
    return {Op(), std::mem_fn(&Operator::is<Op>), decomposeComposite<Op>, "These parts are its definition.",
            Op::reference};
}

template <class Op>
OperatorDefinition decomposable(std::string_view reason)
{
    return {Op(), std::mem_fn(&Operator::is<Op>),
            [](const Operator& op, const Terms& in) { return decompose(*op.as<Op>(), in); }, reason};
}

template <class Op>
void addFamily(std::vector<Operator>& list)
{
    for (size_t i = 0; i < Op::names.size(); ++i)
        list.emplace_back(Op{static_cast<typename Op::Function>(i)});
}

std::vector<Operator> listOperators()
{
    // clang-format off
    std::vector<Operator> list{
        Convolution(), Deconvolution(), ImageToColumns(), ColumnsToImage(), Unpool(), Resize(),
        MatMul(), Einsum(), Tensordot(),
        Recurrent{Recurrent::Cell::Plain}, Recurrent{Recurrent::Cell::Gru}, Recurrent{Recurrent::Cell::Lstm},
        BatchNorm(), LayerNorm{true}, LayerNorm{false}, GroupNorm(), LocalResponseNorm(),
        Softmax{false}, Softmax{true}, ArgExtreme{true}, ArgExtreme{false}, CumulativeSum(), TopK(),
        Suppression(),
        Cast(), BitCast(), Clip(), Select(), Quantize{false}, Quantize{true},
        Identity(), Reshape(), Flatten(), Squeeze(), Unsqueeze(), ShapeOf(),
        Transpose(), Concat(), Split(), Slice(), Tile(), Expand(), Pad(), BlockShuffle{true}, BlockShuffle{false},
        Gather(), GatherElements(), GatherBlocks(), Scatter{false}, Scatter{true},
        Range(), OneHot(), Triangle(), NonZero(),
        Random{false}, Random{true},
        MakeSequence(), SplitToSequence(), SequenceInsert(), SequenceErase(), SequenceAt(), SequenceLength(),
        ConcatSequence(), SequenceMap(),
        Call(), If(), Loop(), Scan(),
    };
    // clang-format on
    for (const PoolFunction function : {PoolFunction::Max, PoolFunction::Average, PoolFunction::Lp})
        list.insert(list.end(), {Pool{function}, GlobalPool{function}});
    addFamily<Unary>(list);
    addFamily<Binary>(list);
    addFamily<Reduce>(list);
    for (const OperatorDefinition& definition : definitions()) {
        if (definition.isComposite())
            list.push_back(definition.op);
    }
    return list;
}

} // namespace

const std::vector<OperatorDefinition>& definitions()
{
    static const std::vector<OperatorDefinition> list{
        composite<GridSample>(),
        composite<AffineGrid>(),
        composite<DeformableConvolution>(),
        composite<RoiAlign>(),
        composite<RoiPool>(),
        composite<FourierTransform>(),
        composite<ShortTimeFourierTransform>(),
        composite<Determinant>(),
        composite<CumulativeProduct>(),
        composite<Attention>(),
        composite<RotaryEmbedding>(),
        composite<DynamicQuantize>(),
        composite<DynamicallyQuantizedLstm>(),
        composite<LstmVariant>(),

        decomposable<BatchNorm>("With stored statistics, it is one multiplication and one addition for each channel."),
        decomposable<LayerNorm>(
            "The statistics of a line are computed once, and then applied to each of its elements."),
        decomposable<GroupNorm>(
            "The statistics of a group are computed once, and then applied to each of its elements."),
        decomposable<LocalResponseNorm>("It divides by a power of the sum of the neighbouring channels' squares."),
        decomposable<Softmax>(
            "A softmax is exp(x) over its sum; subtracting the maximum first changes nothing but keeps it finite."),
        decomposable<Quantize>("It is arithmetic with a scale and a zero, which fuses with its neighbours."),
        decomposable<Recurrent>("Its steps follow each other, so each becomes a matrix product and its gates."),
        decomposable<BlockShuffle>("With the blocks on axes of their own, it is a transpose."),
        decomposable<Triangle>("It selects by the distance from the diagonal."),
        decomposable<GlobalPool>("It is a reduction over the spatial axes."),
        decomposable<Reduce>("It is a sum with a function before or after it."),
        decomposable<Tensordot>("An einsum sums over the same axes."),
        decomposable<Unary>("The function is a formula of simpler ones."),
        decomposable<Binary>("The function is a formula of simpler ones."),
    };
    return list;
}

const OperatorDefinition* findDefinition(const Operator& op)
{
    static const auto byName = [] {
        std::unordered_map<std::string_view, const OperatorDefinition*> index;
        for (const Operator& listed : catalogue()) {
            const auto found =
                std::ranges::find_if(definitions(), [&](const auto& one) { return one.defines(listed); });
            if (found != definitions().end())
                index[listed.name()] = &*found;
        }
        return index;
    }();
    // An operator of a source file may have the same name.
    const auto found = byName.find(op.name());
    return found != byName.end() && found->second->defines(op) ? found->second : nullptr;
}

const std::vector<Operator>& catalogue()
{
    static const std::vector<Operator> list = listOperators();
    return list;
}

const Operator* findOperator(std::string_view name)
{
    const auto found = std::ranges::find(catalogue(), name, &Operator::name);
    return found == catalogue().end() ? nullptr : &*found;
}

} // namespace axiscope::composites
