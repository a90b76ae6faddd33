#pragma once

#include "core/backends/webgl/four_wide.h"
#include "core/backends/webgl/textures.h"

namespace axiscope::code {

/// The name of the source that every shader begins with.
constexpr std::string_view shaderOpeningName = "opening";
std::string shaderOpening(const Textures& textures);

/// `wide` is the step's kernel where its output is in RGBA. `shifted` names the operands that are given a first
/// texel; the others start their textures.
std::string fragmentShaderFor(const Plan::Step& step, const std::optional<FourWide>& wide, const Textures& textures,
                              const std::set<std::string>& shifted);

} // namespace axiscope::code
