#include "core/backends/webgl/textures.h"

#include "core/backends/webgl/four_wide.h"

namespace axiscope::code {

Textures::Textures(Plan& plan, const std::set<Binding>& rgba, int64_t largestSize, const Progress& progress)
{
    const auto formatOf = [&](Binding binding) {
        return TexelFormat{plan.typeOf(binding) != Type::Real, rgba.contains(binding) ? lanes : 1};
    };
    std::vector<TexelFormat> formats;
    for (size_t i = 0; i < plan.buffers.size(); ++i)
        formats.push_back(formatOf({false, i}));
    shared_ = shareTextures(plan, formats, largestSize, progress);
    all_ = shared_.textures;

    Dims offsets{0};
    for (const Texture& texture : all_)
        offsets.push_back(offsets.back() + texture.bytes());
    plan.arenaBytes = offsets.back();
    for (size_t i = 0; i < plan.buffers.size(); ++i) {
        const auto [texture, start] = shared_.places[i];
        plan.buffers[i].offset = offsets[texture] + start * all_[texture].format.channels * elementBytes;
    }

    for (size_t i = 0; i < plan.weights.size(); ++i) {
        const int64_t texels = formatOf({true, i}).texelsFor(plan.weights[i].count());
        weightWidth_ = std::max(weightWidth_, Texture::squareWidth(texels, largestSize));
    }
    for (size_t i = 0; i < plan.weights.size(); ++i)
        all_.emplace_back(formatOf({true, i}), plan.weights[i].count(), weightWidth_, largestSize);
}

TexturePlace Textures::placeOf(Binding binding) const
{
    return binding.isWeight ? TexturePlace{shared_.textures.size() + binding.index, 0} : shared_.places[binding.index];
}

} // namespace axiscope::code
