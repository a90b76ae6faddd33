#pragma once

#include "core/compare/cause.h"
#include "core/compare/matching/value_matcher.h"
#include "core/edits/edit.h"

// Candidate changes to B. None is believed until `ValueMatcher::tryOut` has seen it cure the difference.
namespace axiscope::compare {

/// The window that a change gives a node of B, as if the node did all the padding itself.
struct RepairedWindow {
    NodeId node = NodeId::None;
    /// The Pad before it in B, if there is one.
    NodeId pad = NodeId::None;
    Window window;
    double fill = 0;
};

/// A change of a layer's weights that needs nothing from A.
enum class Rearrangement : uint8_t { SwapWindowAxes, Flip, SwapChannels };

struct Hypothesis {
    Cause cause = Cause::Unknown;
    /// Canonical nodes of B and of A.
    NodeId blamed = NodeId::None;
    NodeId counterpart = NodeId::None;
    TrialChanges changes;
    /// Sentences: what differs, and what to do about it.
    std::string explanation;
    std::string proposal;
    /// With what a Pad before them adds.
    std::optional<PlacedWindow> windowA;
    std::optional<PlacedWindow> windowB;
    /// What the changes amount to, for the advice.
    std::optional<RepairedWindow> window;
    std::optional<Rearrangement> rearrangement;
    /// A second fault in the same place, whose changes include these.
    std::shared_ptr<const Hypothesis> next;
    /// The same change to the file, where it is not to be worked out from the canonical one.
    std::vector<Edit> edits;

    const TrialChanges& allChanges() const { return next ? next->changes : changes; }
};
using Hypotheses = std::vector<Hypothesis>;

/// The nodes around a suspect in both models. A suspect is a node of B at which the values stop matching.
struct Neighbourhood {
    ValueMatcher& matcher;
    /// The suspect and the unmatched nodes after it.
    std::vector<NodeId> region;
    /// Those of them that have their operands.
    std::vector<NodeSite> sites;
    /// The open nodes of A that follow the same values.
    std::vector<NodeId> regionInA;
    std::vector<NodeSite> counterparts;

    static Neighbourhood around(ValueMatcher& matcher, NodeId suspect, int mostLayers);
    /// With all nodes at which A goes on unmatched, for a suspect that reads other values than its counterpart.
    Neighbourhood widened(int mostLayers) const;

    Side& a() const { return matcher.a(); }
    Side& b() const { return matcher.b(); }
    /// In quotes, as B's file has it.
    std::string nameOf(const NodeSite& site) const;
    /// The first counterpart with the same operator, or else the first that computes anything.
    NodeId counterpartOf(const NodeSite& site) const;
    /// A hypothesis that makes this change to `site`.
    Hypothesis propose(Cause cause, const NodeSite& site, TrialChange change, std::string explanation,
                       std::string proposal) const;
};

Hypotheses windowHypotheses(const Neighbourhood& nearby);
/// The usual mistakes, for when A spells its window in a way that teaches nothing, or is only a dump.
Hypotheses usualWindowHypotheses(const Neighbourhood& nearby);
Hypotheses swappedInputHypotheses(const Neighbourhood& nearby);
/// Other attributes for a node of the file that is lowered to several.
Hypotheses fileSettingHypotheses(const Neighbourhood& nearby);
/// A fault in what both models work out from shapes and constants alone: a mask, positions, angles.
Hypotheses computedOperandHypotheses(const Neighbourhood& nearby);
Hypotheses attributeHypotheses(const Neighbourhood& nearby);
Hypotheses axisOrderHypotheses(const Neighbourhood& nearby);
Hypotheses preprocessingHypotheses(const Neighbourhood& nearby);
Hypotheses weightHypotheses(const Neighbourhood& nearby);
Hypotheses operatorHypotheses(const Neighbourhood& nearby);
/// The usual activations, for when either model spells its own out in elementary operators.
Hypotheses activationHypotheses(const Neighbourhood& nearby);
/// A does more before the suspect, such as adding a shortcut.
Hypotheses missingPartHypotheses(const Neighbourhood& nearby);

/// Parts of A that give B's variable the partner's values, the smallest first.
Hypotheses transplantHypotheses(ValueMatcher& matcher, VariableId inB, const Partner& partner);

constexpr std::string_view inTraining =
    "That is training mode, in which a normalization uses the statistics of the batch, not the stored ones.";
/// What frameworks take by default.
inline constexpr std::array usualEpsilons{1e-3, 1e-5, 1.001e-5, 2e-5, 1e-4, 1e-6, 1e-12};
/// Reals are compared as float32, in which formats keep them.
bool isSameValue(const AttributeValue& first, const AttributeValue& second);
/// The names of the attributes that only one has, or that have two values.
std::vector<std::string> differingAttributes(const Attributes& first, const Attributes& second);
/// Says that an attribute of the file differs, and what that means. Null stands for one that is not set.
std::string describeSetting(const std::string& node, const std::string& attribute, const AttributeValue* inA,
                            const AttributeValue* inB);
/// For every node of the main body, not only the steps.
std::unordered_map<NodeId, size_t> placesInSchedule(const Graph& graph);
/// Whether the node scales, shifts or reorders the channels of an input before any layer has read it.
bool isPreprocessing(const Side& side, const Node& node);

} // namespace axiscope::compare
