#pragma once

#include "core/compare/cause.h"
#include "core/compare/matching/agreement.h"
#include "core/model/analysis.h"
#include "core/run/inputs.h"

namespace axiscope::compare {

/// An input or an output of A, and the one of B that stands for it.
struct NamePair {
    std::string a;
    std::string b;
    /// B's axis `i` is A's axis `from[i]`. If empty, the axes' names and extents decide.
    Dims from;

    /// Reads "A=B" or "A=B@0,3,1,2".
    static NamePair parse(const std::string& text);
};

/// Real inputs, which are loaded one at a time.
struct Samples {
    std::vector<std::string> names;
    std::function<NamedTensors(size_t index)> load;
};

struct ComparisonOptions {
    /// By A's names and in A's layout. The others are seeded random.
    NamedTensors inputs;
    uint64_t seed = 0;
    Samples samples;
    /// These overrule the automatic pairing.
    std::vector<NamePair> pairs;
    /// The largest relative error that counts as agreement. By default it suits the element type and the depth.
    std::optional<double> tolerance;
    /// Lists the changes of structure even where the values could be compared.
    bool listsStructure = false;
    /// Searches on for a witness whose outputs differ plainly, where those of the first differ only a little.
    bool seeksPlainWitness = false;
};

/// Where in a tensor two values differ: the largest absolute difference over all other axes.
struct ErrorMap {
    std::string rowAxis;
    std::string columnAxis;
    int64_t rows = 0;
    int64_t columns = 0;
    /// Row by row. Infinite where only one of the two has such a cell.
    std::vector<float> cells;
};

/// The root mean square of each filter or channel of a tensor in which a few are far larger than the rest.
struct ChannelSizes {
    /// "filter" or "channel"
    std::string kind;
    std::vector<double> sizes;
    /// Those above this take the range from the others.
    double outlying = 0;
};

/// One fault of B. All nodes here are the files' own.
struct Difference {
    Cause cause = Cause::Unknown;
    /// The proposed change was tried, and the difference vanished. Otherwise the cause is a guess.
    bool isConfirmed = false;
    NodeId nodeA = NodeId::None;
    NodeId nodeB = NodeId::None;
    /// The later nodes of B that have the same fault.
    std::vector<NodeId> repeats;
    std::string explanation;
    std::string proposal;
    /// The proposal is a part of the comparison's repair.
    bool isRepaired = false;
    /// The same change in the words of the framework that made B.
    std::string advice;
    /// Empty where B's format can't take the change in place.
    std::vector<Edit> edits;

    /// Of the first result that differs, in B's layout. Empty where there is none.
    std::optional<Dims> shapeA;
    std::optional<Dims> shapeB;
    /// Relative, and infinite for different shapes.
    double error = 0;
    ErrorMap heat;
    ChannelSizes channels;
    std::optional<PlacedWindow> windowA;
    std::optional<PlacedWindow> windowB;
};

/// Two variables with the same values, once the faults before them are taken out.
struct VariableMatch {
    NodeId nodeA = NodeId::None;
    NodeId nodeB = NodeId::None;
    std::string variableA;
    std::string variableB;
    /// What B's node adds, given A's values.
    double ownError = 0;
    /// In B as it is, with all that came before. Infinite where it has another shape or can't be computed.
    double totalError = 0;
    double tolerance = 0;
    /// In the canonical graphs, and how A's is arranged as B's. A dump's tensor has no id that lasts.
    VariableId idA = VariableId::None;
    VariableId idB = VariableId::None;
    Alignment alignment;

    bool agreesAsGiven() const { return totalError <= tolerance; }
};

/// What quantization or a 16-bit type does at one place of B: to a result, or to a layer's weights. A signal-to-noise
/// ratio (SNR) is in decibels, and infinite without noise.
struct LayerNoise {
    NodeId nodeA = NodeId::None;
    NodeId nodeB = NodeId::None;
    /// The name of the result or of the weights.
    std::string variable;
    ElementType stored = ElementType::Unknown;
    bool isWeights = false;
    /// Of the node's result, given exact inputs.
    double ownSnr = 0;
    /// Of the same result in B as it is, with all that came before.
    double totalSnr = 0;
    /// The share of the values that lie beyond the range, from 0 to 1.
    double clipped = 0;
    /// Both are 0 for a 16-bit type.
    int64_t levelsUsed = 0;
    int64_t levels = 0;
    /// Its share of the power of the outputs' error, from 0 to 1.
    double errorShare = 0;
    /// As "conv1" or "conv1 (bias)". No two layers have the same.
    std::string label;
};

/// The noise that rounding adds, over all samples if there are any.
struct Noise {
    /// Of the noisiest output, against A's.
    double outputSnr = 0;
    /// In B's sequence.
    std::vector<LayerNoise> layers;
    /// The model is too large to be run once for each, so neighbours were run together.
    bool areSharesEstimated = false;
    /// The names of the fewest nodes whose staying in float32 cures the outputs, as the quantizer or converter knows
    /// them. Empty for a healthy conversion.
    std::vector<std::string> keepInFloat;
};

struct OutputCheck {
    NamePair names;
    /// Empty where one of the two can't be computed.
    std::optional<double> error;
    double tolerance = 0;
    /// The tolerance includes the noise that was measured, so it is no limit worth showing.
    bool includesNoise = false;

    bool agrees() const { return error && *error <= tolerance; }
};

/// How the outputs fare at one size of the inputs.
struct SizeCheck {
    /// "image 1×64×64×3"
    std::string sizes;
    bool agrees = false;
    std::optional<bool> agreesRepaired;
};

struct SampleCheck {
    std::string name;
    double error = 0;
    /// The first output's largest entry, for each of its rows.
    Dims classesA;
    Dims classesB;
};

struct StructuralChange {
    enum class Kind : uint8_t { Added, Removed, Changed };
    static constexpr auto kindNames = std::to_array<std::string_view>({"added", "removed", "changed"});
    Kind kind = Kind::Changed;
    NodeId nodeA = NodeId::None;
    NodeId nodeB = NodeId::None;
    std::string description;
};

struct Repair {
    /// B with every confirmed change. Null if there is none.
    std::shared_ptr<const Analysis> analysis;
    /// It is B's own graph with edits. Otherwise it is the canonical graph, and has to be exported.
    bool isInPlace = false;
    /// Its outputs were seen to agree with A's at every size that was tried, and no witness against it was found.
    bool holds = false;
    /// What it was run on, by B's names. The saved file is run on these too.
    NamedTensors inputs;
    /// If it is in place, these make it from B.
    std::vector<Edit> edits;
};

/// One of the two files, and how what was compared departs from what is on disk.
struct ComparedFile {
    Path path;
    /// What was compared although the file lacks it, each in a few words: repairs, and edits that were made by hand.
    std::vector<std::string> unsavedRepairs;
    std::vector<std::string> unsavedEdits;
    bool isOptimized = false;
    /// A tab has edits to it that were not compared.
    bool leavesEditsOut = false;
    bool hasChangedOnDisk = false;
    bool hasChangedInTab = false;

    bool hasUnsavedChanges() const { return !unsavedRepairs.empty() || !unsavedEdits.empty(); }
    bool isOutOfDate() const { return hasChangedOnDisk || hasChangedInTab; }
};

struct Comparison {
    enum class Verdict : uint8_t {
        Equivalent,
        Different,
        /// No difference was found, but not all could be compared.
        Incomplete,
    };
    static constexpr auto verdictNames = std::to_array<std::string_view>({"equivalent", "different", "incomplete"});

    /// Null where B is compared with dumped tensors.
    std::shared_ptr<const Analysis> a;
    std::shared_ptr<const Analysis> b;
    Verdict verdict = Verdict::Incomplete;
    /// What the differences and matches were found on: "seeded random inputs (image 1×32×32×3)".
    std::string basis;
    /// One sentence on all that was tried. Empty for a dump, and where the first run showed a difference.
    std::string tested;
    /// The two have neither weights nor values in common, so no faults were sought.
    bool areUnrelated = false;
    /// Inputs on which the outputs differ, by A's names and in A's layout. Empty unless the verdict is `Different`.
    NamedTensors witness;
    /// What the differences and matches were found on, by each model's own names and in its own layout.
    NamedTensors inputsOfA;
    NamedTensors inputsOfB;
    std::vector<NamePair> inputs;
    std::vector<OutputCheck> outputs;
    /// In B's sequence, as are the matches.
    std::vector<Difference> differences;
    std::vector<VariableMatch> matches;
    /// What was not compared, and why.
    std::vector<std::string> limits;
    /// Empty unless the inputs have open extents.
    std::vector<SizeCheck> sizes;
    std::vector<SampleCheck> samples;
    /// Empty unless it was asked for, or the values could not tell.
    std::optional<std::vector<StructuralChange>> structure;
    Repair repair;
    /// Empty unless a model is quantized or computes in 16 bits.
    std::optional<Noise> noise;
    /// The caller adds what only it knows, such as the path of a dump.
    ComparedFile fileA;
    ComparedFile fileB;

    /// The name that the file gives a node, or its index. Empty for none.
    std::string nameInA(NodeId node) const;
    std::string nameInB(NodeId node) const;
    /// The verdict, with the names of the files.
    std::string summary() const;
    /// The verdict in a few words, to stand above the summary.
    std::string headline() const;
    /// Sentences on the unsaved changes that the verdict includes, and on those that it doesn't.
    std::vector<std::string> provisos() const;
    /// What decides the verdict's colour: `Incomplete` unless it is true of the files as they are on disk.
    Verdict verdictOnDisk() const;
    /// Sentences on the sizes, the samples and the repair.
    std::vector<std::string> remarks() const;
};

/// `a` is taken to be right. Neither analysis may come from `withEdits`.
Comparison compareModels(const std::shared_ptr<const Analysis>& a, const std::shared_ptr<const Analysis>& b,
                         const Dialects& dialects, const ComparisonOptions& options = {},
                         const Progress& progress = {});

} // namespace axiscope::compare
