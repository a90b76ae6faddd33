#include "core/passes/standard_passes.h"

namespace axiscope {

std::vector<Pass> standardPasses()
{
    return {
        {"fold-constants", "Fold constants", "Computes once what doesn't depend on the inputs' values.", foldConstants},
        {"remove-identities", "Remove identities", "Removes nodes that hand on their input unchanged.", removeIdentity},
        {"fold-batch-norm", "Fold batch normalization",
         "Moves a batch normalization into the weights of the convolution or matrix product before it.", foldBatchNorm},
        {"remove-unused", "Remove unused nodes", "Removes nodes that no output depends on.", removeUnused},
    };
}

} // namespace axiscope
