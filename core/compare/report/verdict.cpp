// What a comparison says of itself, in the window and in every report.
#include "core/compare/comparison.h"
#include "core/compare/report/noise_table.h"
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
    const std::string repairs = counted(fileB.unsavedRepairs.size(), "unsaved repair");
    const std::string both =
        fmt::format("{} (A) and {} (B{})", nameA, nameB, fileB.isOptimized ? ", after the passes" : "");
    const std::string subject = fileB.unsavedRepairs.empty() ? both : fmt::format("With {}, {}", repairs, both);
    std::string text;
    if (fileA.hasChangedOnDisk || fileB.hasChangedOnDisk)
        text = fileA.hasChangedOnDisk && fileB.hasChangedOnDisk
                   ? "Out of date: both files have changed on disk. As they were read: "
                   : fmt::format("Out of date: {} has changed on disk. As it was read: ",
                                 fileA.hasChangedOnDisk ? nameA : nameB);
    if (verdict == Verdict::Equivalent && !fileB.unsavedRepairs.empty())
        return text + fmt::format("Only with {} would {} be equivalent, on {}.", repairs, both, basis);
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

std::vector<std::string> Comparison::provisos() const
{
    constexpr size_t mostListed = 4;
    std::vector<std::string> sentences;
    if (const std::span repairs(fileB.unsavedRepairs); !repairs.empty())
        sentences.push_back(
            fmt::format("These repairs are not saved in {}: {}{}.", shortestName(fileB.path, fileA.path),
                        join(repairs.first(std::min(repairs.size(), mostListed)), ", ", printable),
                        repairs.size() > mostListed ? fmt::format(", and {} more", repairs.size() - mostListed) : ""));
    for (const auto& [file, other] : {std::pair(&fileA, &fileB), {&fileB, &fileA}}) {
        if (file->hasUnsavedEdits)
            sentences.push_back(fmt::format("{} was compared as it is on disk, without the unsaved edits in its tab.",
                                            shortestName(file->path, other->path)));
    }
    return sentences;
}

Comparison::Verdict Comparison::verdictOnDisk() const
{
    const bool restsOnRepairs = verdict == Verdict::Equivalent && !fileB.unsavedRepairs.empty();
    return restsOnRepairs || fileA.hasChangedOnDisk || fileB.hasChangedOnDisk ? Verdict::Incomplete : verdict;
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
