#pragma once

#include "core/compare/diagnosis/pairing.h"
#include "core/run/input_space.h"

namespace axiscope::compare {

/// The same values for both models, each in its own layout.
struct Feed {
    Values a;
    Values b;
    /// A's inputs, with the extents that only B fixes.
    std::shared_ptr<const InputSpace> space;
    SymbolValues extents;
    /// Those of A's values that came from the user, or were made from such by resizing.
    Values given;
    /// How the others were invented.
    Draw draw;
    /// "image 1×64×64×3"
    std::string sizes;
    /// A sentence for each input that has no values.
    std::vector<std::string> limits;

    /// A's inputs that can take any real value.
    VariableIds reals() const;
    bool hasGivenReals() const;
    /// The given values that have no known role, such as a sample rate. Nobody knows which others would be valid.
    Values settings() const;
};

/// Makes the feeds of one pair of models.
class Feeder {
public:
    Feeder(const ComparedModel& a, const ComparedModel& b, const Pairing& pairing) : a_(a), b_(b), pairing_(pairing) {}

    /// Inputs that are not `given` are invented.
    Feed feed(const NamedTensors& given, uint64_t seed) const;
    /// With other extents. Given reals keep their magnitudes: they are cropped or repeated.
    Feed resized(Feed feed, const SymbolValues& extents) const;
    /// With the inputs that were not given invented anew.
    Feed redrawn(Feed feed, const Draw& draw) const;
    /// With these values for some of A's inputs.
    Feed with(Feed feed, const Values& values) const;
    /// Why one of the files doesn't hold for inputs of the feed's sizes.
    std::optional<Diagnostic> objectionTo(const Feed& feed) const;

private:
    MaybeShape jointShape(VariableId input) const;
    InputRole jointRole(VariableId input) const;
    void feedB(Feed& feed) const;

    const ComparedModel& a_;
    const ComparedModel& b_;
    const Pairing& pairing_;
};

} // namespace axiscope::compare
