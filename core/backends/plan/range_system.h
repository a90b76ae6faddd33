#pragma once

#include "core/ir/graph.h"
#include "core/ops/integer_ranges.h"

namespace axiscope::code {

/// The ranges of a model's integers, as they follow from those of its *sources*: the inputs of integers, and the
/// integers that are made of reals.
class RangeSystem {
public:
    /// A range for each source.
    using Choice = std::vector<Interval>;

    struct Term {
        RangeRule rule;
        std::vector<size_t> operands;
        /// A value beyond these is wrong if the term `mustFit`, and otherwise wraps as it should.
        Interval limits;
        bool mustFit = false;
        NodeId node = NodeId::None;
    };

    /// These give the new term's place. A term's operands come before it.
    size_t add(Term term);
    size_t addFixed(const Interval& range);
    size_t addSource(const Interval& limits);

    /// The range of each term, up to the first that doesn't fit.
    std::vector<Interval> rangesFor(const Choice& choice) const;

    /// The first term that doesn't fit even while every source is 0 or 1.
    const Term* hopelessTerm() const;

    /// Choices under which all terms fit. The first shares the room evenly, so that for `ids * mask` both get up to
    /// 46,340. Each of the others gives one of the first `favoured` sources all it can take, as `ids` needs.
    std::vector<Choice> choices(size_t favoured) const;

private:
    Choice narrowest() const { return Choice(sources_.size(), {0, 1}); }
    const Interval& limitsOf(size_t source) const { return terms_[sources_[source]].limits; }
    bool fits(const Choice& choice) const { return rangesFor(choice).size() == terms_.size(); }

    /// With these sources reaching `size` times `direction`, as far as their limits allow.
    Choice reaching(Choice choice, const Dims& sources, const Interval& direction, int64_t size) const;

    /// The sources grow together, and one that has no more room drops out: first to both sides, then to each alone.
    Choice widened(Choice choice, const Dims& sources) const;

    std::vector<Term> terms_;
    std::vector<size_t> sources_;
};

} // namespace axiscope::code
