#pragma once

#include "core/backends/webgl/texture_sharing.h"

#include <set>

namespace axiscope::code {

/// All textures of a plan: those that its buffers share, and then one for each weight.
class Textures {
public:
    /// `rgba` lists what is to have four values in a texel. The plan's offsets and its arena are changed to stand for
    /// the shared textures, one after another.
    Textures(Plan& plan, const std::set<Binding>& rgba, int64_t largestSize, const Progress& progress);

    const std::vector<Texture>& all() const { return all_; }
    const Texture& of(Binding binding) const { return all_[placeOf(binding).texture]; }
    TexturePlace placeOf(Binding binding) const;

    /// The row lengths of those without layers.
    int64_t bufferWidth() const { return shared_.width; }
    int64_t weightWidth() const { return weightWidth_; }

private:
    SharedTextures shared_;
    int64_t weightWidth_ = 1;
    std::vector<Texture> all_;
};

} // namespace axiscope::code
