#pragma once

#include "core/backends/plan/plan.h"

namespace axiscope::code {

/// The WGSL of one step, and how many workgroups run it.
struct ComputeShader {
    std::string source;
    /// In JavaScript, the number of workgroups: along one dimension, or along two if there are too many for one. With
    /// open sizes, it is the runtime that splits them.
    std::string workgroups;
    /// The values of the fields that follow the offsets.
    Shape sizes;
    /// Whether it includes `tilingSource`, as "${tiling}".
    bool isTiled = false;
};

std::string_view tilingSource();

/// For each operand of the step and then its output, `bankOf` has the index among the buffers that it binds. A shader
/// holds no offset and no open size, so that equal steps share it. Where the sizes decide whether tiles pay, there are
/// two shaders, of which one gets no workgroups.
std::vector<ComputeShader> computeShadersFor(Plan& plan, const Plan::Step& step, const std::vector<size_t>& bankOf);

} // namespace axiscope::code
