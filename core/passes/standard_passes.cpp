#include "core/passes/standard_passes.h"

#include "core/passes/matching.h"
#include "core/passes/rules/rules.h"

namespace axiscope {

using namespace passes;

// Each pass runs once, so each comes after those that uncover work for it.
std::vector<Pass> standardPasses()
{
    std::vector<Pass> list{
        {"inline-calls", "Inline calls",
         "Puts a function's nodes in place of its call, and a branch in place of an if whose condition is constant.",
         inlineBody},
        {"resolve-sequences", "Resolve sequences",
         "Reads tensors directly, rather than through a sequence whose items are known.", resolveSequence},
        {"remove-unused", "Remove unused nodes", "Removes nodes that no output depends on.", removeUnused},
        {"fold-constants", "Fold constants",
         "Computes once what doesn't depend on the inputs' values, unless that adds more than 1 MiB.", foldConstants},
        {"fold-shapes", "Fold shape arithmetic",
         "Turns computed target shapes and bounds into constants that hold for every value of the symbols.",
         firstOf({foldReshapeTarget, foldExpandTarget, foldSliceBounds, shortenMeasurement})},
        {"narrow-windows", "Narrow windows",
         "Turns a window between an unsqueeze and a squeeze into one of a dimension less.", firstOf({narrowWindow})},
        {"recognise-dilation", "Recognise dilation",
         "Turns SpaceToBatch, convolution and BatchToSpace into one dilated convolution.",
         firstOf({recogniseDilation})},
        {"remove-identities", "Remove identities", "Removes nodes that hand on their input unchanged.", removeIdentity},
        {"merge-duplicates",
         "Merge duplicates",
         "Keeps one of each set of equal computations and equal constants.",
         {},
         findDuplicates},
        {"recognise-formulas", "Recognise formulas",
         "Turns GELU, hard swish, and layer and RMS normalization, where they are spelled out, into one node each.",
         firstOf({recogniseActivation, recogniseLayerNorm})},
        {"merge-pads", "Merge padding", "Moves a Pad into the window after it, where both pad with the same values.",
         firstOf({mergePadIntoWindow, mergePads})},
        {"resolve-padding", "Resolve padding", "Turns automatic padding and ceil mode into explicit numbers.",
         firstOf({resolvePadding})},
        {"push-transposes",
         "Push transposes",
         "Moves transposes past operators that work in any order, and merges or cancels those that meet.",
         {},
         planTransposes},
        {"absorb-transposes", "Absorb transposes",
         "Moves a transpose before a matrix product, or before the flatten that feeds it, into that product.",
         firstOf({absorbTransposeBeforeFlatten, absorbMatrixTranspose})},
        {"merge-rearrangements", "Merge rearrangements", "Merges nested reshapes, concats, splits and slices.",
         firstOf({mergeReshapes, cancelSplitAndConcat, mergeConcats, takePartsOfConcat, mergeSplits, mergeSlices,
                  mergeTransposes})},
        {"simplify-arithmetic", "Simplify arithmetic",
         "Shortens chains of arithmetic with constants, of limits and of casts.",
         firstOf({mergeAffineChain, absorbInverse, mergeBounds, mergeCasts, dropExpand})},
        {"fuse-arithmetic", "Fuse arithmetic",
         "Moves a constant add, multiply or divide into the convolution, matrix product or normalization before it.",
         firstOf({fuseIntoLayer, fuseIntoNormalization})},
        {"fold-batch-norm", "Fold batch normalization",
         "Moves a batch normalization into the weights of the convolution or matrix product before it.",
         firstOf({foldBatchNorm})},
        {"fuse-forwards", "Fuse into the next layer",
         "Moves constant arithmetic or a batch normalization into the layer after it, where its padding allows.",
         firstOf({fuseForwards})},
        {"recognise-attention", "Recognise attention",
         "Turns attention and rotary embeddings, where they are written out, into one node each.",
         firstOf({recogniseAttention, recogniseRotaryEmbedding})},
    };
    for (Pass& pass : list)
        pass.survey = [plain = pass](const Graph& graph) { return sparingUsualRanks(plain.ruleFor(graph)); };
    return list;
}

std::vector<Pass> optionalPasses()
{
    const auto towards = [](Channels channels) {
        return [channels](const Graph& graph) { return planChannels(graph, channels); };
    };
    const auto splitting = [](bool asConcat) {
        return firstOf(
            {[asConcat](const Graph& graph, const Node& node) { return splitPadding(graph, node, asConcat); }});
    };
    return {
        {"channels-first",
         "Move to channels-first",
         "Makes every window operator, and what lies between them, work in NCHW.",
         {},
         towards(Channels::First)},
        {"channels-last",
         "Move to channels-last",
         "Makes every window operator, and what lies between them, work in NHWC.",
         {},
         towards(Channels::Last)},
        {"reorder-filters", "Reorder filters", "Stores every filter with its channels first, as OIHW or IOHW.",
         firstOf({[](const Graph& graph, const Node& node) { return reorderFilter(graph, node, Channels::First); }})},
        {"split-padding", "Split uneven padding",
         "Moves the uneven part of a window's padding into a Pad, for targets that pad evenly.", splitting(false)},
        {"split-padding-concat", "Split uneven padding as concat",
         "Moves the uneven part of a window's padding into concats with constants, for targets without a Pad.",
         splitting(true)},
        {"lower-convolution", "Convolution to im2col", "Turns a convolution into im2col and tensordot.",
         firstOf({lowerConvolution})},
        {"lower-deconvolution", "Deconvolution to col2im", "Turns a deconvolution into tensordot and col2im.",
         firstOf({lowerDeconvolution})},
        {"lower-softmax", "Softmax to its parts", "Turns a softmax into a maximum, exp, a sum and a division.",
         firstOf({lowerSoftmax})},
        {"unroll-loops", "Unroll loops", "Copies the body of a loop once for each trip, if their number is a constant.",
         unrollLoop},
        {"narrow-float64", "Compute float64 in float32",
         "Gives up float64's digits and range, for targets that lack it. Inputs and outputs keep their types.",
         firstOf({narrowFloat64})},
        {"remove-quantization", "Remove quantization",
         "Stores quantized weights as reals, and stops rounding the values between layers. Their ranges stay as clips.",
         anyOf({foldConstants, firstOf({removeRounding})})},
    };
}

} // namespace axiscope
