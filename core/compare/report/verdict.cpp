// What a comparison says of itself, in the window and in every report.
#include "core/compare/comparison.h"
#include "core/compare/report/noise_table.h"
#include "core/compare/report/report.h"
#include "core/ops/control.h"
#include "core/support/text.h"

namespace axiscope::compare {
namespace {

/// The file's name, with as many of its folders as it takes to tell it from the other.
std::string shortestName(const Path& path, const Path& other)
{
    Path mine = (path / "").parent_path();
    Path theirs = (other / "").parent_path();
    Path name = mine.filename();
    for (const bool areSame = mine == theirs; !areSame && mine.filename() == theirs.filename();) {
        mine = mine.parent_path();
        theirs = theirs.parent_path();
        if (!mine.has_filename())
            break;
        name = mine.filename() / name;
    }
    return printable(utf8(name));
}

std::string nameIn(const Analysis* analysis, NodeId node)
{
    const Node* found = analysis == nullptr ? nullptr : analysis->source.find(node);
    return found == nullptr ? "" : found->name.empty() ? labelOf(*found) : found->name;
}

/// "2 unsaved repairs", "1 unsaved edit" or "3 unsaved changes".
std::string countUnsaved(const ComparedFile& a, const ComparedFile& b)
{
    const size_t repairs = a.unsavedRepairs.size() + b.unsavedRepairs.size();
    const size_t edits = a.unsavedEdits.size() + b.unsavedEdits.size();
    return counted(repairs + edits, edits == 0 ? "unsaved repair" : repairs == 0 ? "unsaved edit" : "unsaved change");
}

/// Empty unless one of the two has changed since it was read.
std::string describeOutdating(const ComparedFile& a, const ComparedFile& b)
{
    if (a.hasChangedOnDisk && b.hasChangedOnDisk)
        return "Out of date: both files have changed on disk. As they were read: ";
    std::vector<std::string> changes;
    for (const auto& [file, other] : {std::pair(&a, &b), {&b, &a}}) {
        if (file->isOutOfDate())
            changes.push_back(fmt::format("{} has changed {}", shortestName(file->path, other->path),
                                          file->hasChangedOnDisk ? "on disk" : "in its tab"));
    }
    return changes.empty() ? ""
                           : fmt::format("Out of date: {}. As {} read: ", join(changes, ", and "),
                                         changes.size() == 1 ? "it was" : "they were");
}

} // namespace

std::string Comparison::nameInA(NodeId node) const
{
    return nameIn(a.get(), node);
}

std::string Comparison::nameInB(NodeId node) const
{
    return nameIn(b.get(), node);
}

std::string Comparison::summary() const
{
    const std::string nameA = shortestName(fileA.path, fileB.path);
    const std::string nameB = shortestName(fileB.path, fileA.path);
    const std::string changes = countUnsaved(fileA, fileB);
    const bool isChanged = fileA.hasUnsavedChanges() || fileB.hasUnsavedChanges();
    const std::string both =
        fmt::format("{} (A) and {} (B{})", nameA, nameB, fileB.isOptimized ? ", after the passes" : "");
    const std::string subject = isChanged ? fmt::format("With {}, {}", changes, both) : both;
    std::string text = describeOutdating(fileA, fileB);
    // Only a repair is known to be needed.
    if (verdict == Verdict::Equivalent && !fileB.unsavedRepairs.empty())
        return text + fmt::format("Only with {} would {} be equivalent, on {}.", changes, both, basis);
    if (verdict == Verdict::Equivalent)
        return text + fmt::format("{} are equivalent on {}.", subject, basis);
    if (areUnrelated)
        return text + fmt::format("{} are unrelated: they have no weights in common, and give other outputs.", subject);
    if (verdict == Verdict::Different)
        return text + fmt::format("{} differ in {}, on {}.", subject, counted(differences.size(), "place"), basis);
    text += matches.empty() ? subject + " could not be compared by their values."
                            : fmt::format("{} could not be compared in full. No difference was found in {}, on {}.",
                                          subject, counted(matches.size(), "variable"), basis);
    return !structure ? text
           : structure->empty()
               ? text + " Their structure is the same."
               : fmt::format("{} Their structure differs in {}.", text, counted(structure->size(), "place"));
}

std::string Comparison::headline() const
{
    constexpr size_t mostCauses = 2;
    if (fileA.isOutOfDate() || fileB.isOutOfDate())
        return "This comparison is out of date";
    if (areUnrelated)
        return "The two models are unrelated";
    const std::string subject = fileA.hasUnsavedChanges() || fileB.hasUnsavedChanges()
                                    ? fmt::format("With {}, B", countUnsaved(fileA, fileB))
                                    : "B";
    if (verdict != Verdict::Different)
        return subject + (verdict == Verdict::Equivalent ? " is equivalent to A"
                          : matches.empty()              ? " could not be compared with A"
                                                         : " could be compared with A only in part");
    std::vector<std::string> causes;
    for (const Difference& difference : differences) {
        if (const std::string cause = lowercase(headingOf(difference)); std::ranges::count(causes, cause) == 0)
            causes.push_back(cause);
    }
    if (causes.size() > mostCauses) {
        causes.resize(mostCauses);
        causes.emplace_back("and more");
    }
    return subject + " differs from A" + (causes.empty() ? "" : ": " + join(causes, ", "));
}

std::vector<std::string> Comparison::provisos() const
{
    constexpr size_t mostListed = 4;
    std::vector<std::string> sentences;
    for (const auto& [file, other] : {std::pair(&fileA, &fileB), {&fileB, &fileA}}) {
        const std::string name = shortestName(file->path, other->path);
        for (const auto& [kind, changes] :
             {std::pair("repairs", std::span(file->unsavedRepairs)), {"edits", std::span(file->unsavedEdits)}}) {
            if (!changes.empty())
                sentences.push_back(fmt::format(
                    "These {} are not saved in {}: {}{}.", kind, name,
                    join(changes.first(std::min(changes.size(), mostListed)), ", ", printable),
                    changes.size() > mostListed ? fmt::format(", and {} more", changes.size() - mostListed) : ""));
        }
        if (file->leavesEditsOut)
            sentences.push_back(
                fmt::format("{} was compared as it is on disk, without the unsaved edits in its tab.", name));
    }
    return sentences;
}

Comparison::Verdict Comparison::verdictOnDisk() const
{
    const bool restsOnChanges =
        verdict == Verdict::Equivalent && (fileA.hasUnsavedChanges() || fileB.hasUnsavedChanges());
    return restsOnChanges || fileA.isOutOfDate() || fileB.isOutOfDate() ? Verdict::Incomplete : verdict;
}

std::vector<std::string> Comparison::remarks() const
{
    std::vector<std::string> sentences;
    if (a == nullptr)
        sentences.emplace_back("A stands for the dumped tensors, and B for the model.");
    if (!tested.empty())
        sentences.push_back(tested);
    if (noise)
        std::ranges::move(describeNoise(*noise), std::back_inserter(sentences));
    bool hasBodies = false;
    b->canonical.forEachNode(
        [&](const Node& node) { hasBodies = hasBodies || node.op.is<ops::If>() || node.op.is<ops::Loop>(); });
    if (hasBodies && a == nullptr)
        sentences.emplace_back("The verdict says nothing about a branch or a loop that these inputs don't enter.");
    for (const SizeCheck& size : verdict == Verdict::Equivalent ? std::vector<SizeCheck>() : sizes) {
        const char* repaired = !size.agreesRepaired   ? ""
                               : *size.agreesRepaired ? "; with the repair they would agree"
                                                      : "; with the repair they would differ";
        sentences.push_back(
            fmt::format("For {}, the outputs {}{}.", size.sizes, size.agrees ? "agree" : "differ", repaired));
    }
    const auto classified =
        std::ranges::count_if(samples, [](const SampleCheck& one) { return !one.classesA.empty(); });
    const auto same = std::ranges::count_if(
        samples, [](const SampleCheck& one) { return !one.classesA.empty() && one.classesA == one.classesB; });
    if (classified > 0)
        sentences.push_back(
            fmt::format("The top class is the same for {} of {}.", same, counted(samples.size(), "sample")));
    if (repair.analysis && b->model->format.isSourceOnly)
        sentences.push_back(b->model->format.savingCaveat());
    if (repair.analysis && sizes.empty())
        sentences.emplace_back(repair.holds ? "With the confirmed changes, B would give A's outputs."
                                            : "With the confirmed changes alone, B would still differ from A.");
    return sentences;
}

} // namespace axiscope::compare
