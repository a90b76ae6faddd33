#pragma once

#include "core/compare/comparison.h"
#include "views/report_table.h"
#include "views/theme.h"

namespace axiscope {

/// What a comparison says of one layer of B: how its result agrees with A's, and what rounding does to it.
struct LayerAgreement {
    enum class State : uint8_t { Faulty, Echoes, Agrees, Unjudged };

    NodeId inA = NodeId::None;
    NodeId inB = NodeId::None;
    State state = State::Unjudged;
    /// The comparison owns these, and each may be null.
    const compare::VariableMatch* match = nullptr;
    const compare::Difference* difference = nullptr;
    const compare::LayerNoise* noise = nullptr;
};

/// In B's sequence. Weights that are rounded have entries of their own.
std::vector<LayerAgreement> layerAgreementsOf(const compare::Comparison& comparison);
/// The layers that have a verdict, by their nodes in A (side 0) or B. A node of A may have several twins, and has the
/// worst.
std::map<NodeId, LayerAgreement> agreementsOfSide(const std::vector<LayerAgreement>& layers, size_t side);
std::unordered_map<NodeId, QColor> tintsOf(const std::map<NodeId, LayerAgreement>& agreements, const Theme& theme);
/// "Agrees", or the heading of its fault.
QString describeState(const LayerAgreement& layer);

/// A row for each of `layers`. If there is noise, the last column is the share of the outputs' error.
TableContent agreementTable(const std::shared_ptr<const compare::Comparison>& comparison,
                            std::vector<LayerAgreement> layers);
/// A row for each change of structure.
TableContent structureTable(const std::shared_ptr<const compare::Comparison>& comparison);

} // namespace axiscope
