#include "core/ops/suppression.h"

#include <cmath>

namespace axiscope::ops {
namespace {

struct DetectedBox {
    std::array<float, 2> low{};
    std::array<float, 2> high{};

    DetectedBox(std::span<const float> values, bool centered)
    {
        for (size_t i = 0; i < 2; ++i) {
            low[i] = centered ? values[i] - values[i + 2] / 2 : std::min(values[i], values[i + 2]);
            high[i] = centered ? values[i] + values[i + 2] / 2 : std::max(values[i], values[i + 2]);
        }
    }

    float area() const { return (high[0] - low[0]) * (high[1] - low[1]); }
    float overlapWith(const DetectedBox& other) const
    {
        float shared = 1;
        for (size_t i = 0; i < 2; ++i)
            shared *= std::max(std::min(high[i], other.high[i]) - std::max(low[i], other.low[i]), 0.0F);
        return shared > 0 ? shared / (area() + other.area() - shared) : 0;
    }
};

struct Candidate {
    DetectedBox box;
    int64_t index;
    float score;
};

} // namespace

std::vector<Shape> Suppression::outputShapes(const Operands& in)
{
    const Shape& boxes = in.shapeOfRank(0, 3, "boxes");
    const Shape& scores = in.shapeOfRank(1, 3, "scores");
    unify(boxes[0], scores[0], "The numbers of images");
    unify(boxes[1], scores[2], "The numbers of boxes and of scores");
    unify(boxes[2], 4, "The coordinates of a box, and those that it needs,");
    for (size_t i = 2; i < in.size(); ++i)
        unify(in.has(i) ? in[i].count() : 1, 1, "The values of a setting, and those that it needs,");
    return {{Extent::unknown(), 3}, {Extent::unknown()}};
}

std::vector<Tensor> Suppression::evaluate(const Evaluation& call) const
{
    const auto setting = [&](size_t index, float usual) {
        return call.has(index) ? call[index].as<float>().read<float>()[0] : usual;
    };
    const int64_t most = call.has(2) ? call[2].integers()[0] : 0;
    const float limit = setting(3, 0);
    const float least = setting(4, -INFINITY);
    const Tensor boxes = call[0].as<float>();
    const Tensor scores = call[1].as<float>();
    const int64_t classes = scores.dims()[1];
    const int64_t count = scores.dims()[2];
    Dims picks;
    std::vector<float> pickedScores;
    for (int64_t row = 0; count > 0 && row < scores.count() / count; ++row) {
        std::vector<Candidate> left;
        for (int64_t i = 0; i < count; ++i)
            left.push_back({{boxes.read<float>().subspan((row / classes * count + i) * 4, 4), centered},
                            i,
                            scores.read<float>()[row * count + i]});
        for (int64_t picked = 0; picked < most; ++picked) {
            call.progress.check();
            std::erase_if(left, [&](const Candidate& one) { return !(one.score > least); });
            if (left.empty())
                break;
            const Candidate best = *std::ranges::max_element(left, {}, &Candidate::score);
            picks.insert(picks.end(), {row / classes, row % classes, best.index});
            pickedScores.push_back(best.score);
            for (Candidate& other : left) {
                const float overlap = best.box.overlapWith(other.box);
                if (other.index == best.index || (softness <= 0 && overlap > limit))
                    other.score = -INFINITY;
                else if (softness > 0)
                    other.score *= std::exp(-overlap * overlap / static_cast<float>(2 * softness));
            }
        }
    }
    const int64_t found = std::ssize(pickedScores);
    std::vector<Tensor> results{Tensor::of({found, 3}, picks), Tensor::of({found}, pickedScores)};
    results.resize(call.outputs.size());
    return results;
}

} // namespace axiscope::ops
