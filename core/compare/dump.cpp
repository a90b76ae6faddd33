#include "core/compare/dump.h"

#include "core/compare/diagnosis/examination.h"
#include "core/compare/diagnosis/size_dependence.h"
#include "core/compare/repair/repair.h"
#include "core/compare/repair/verified_repair.h"
#include "core/formats/arrays/input_arrays.h"
#include "core/formats/model_folder.h"
#include "core/support/platform/names.h"
#include "core/support/text.h"

#include <cmath>
#include <cstring>
#include <limits>

namespace axiscope::compare {
namespace {

/// Runtimes replace what a file's name can't hold.
std::string plainName(std::string_view name)
{
    std::string plain(name.ends_with(":0") ? name.substr(0, name.size() - 2) : name);
    std::ranges::replace_if(
        plain, [](char letter) { return std::ispunct(static_cast<unsigned char>(letter)) != 0; }, '_');
    return plain.erase(0, plain.find_first_not_of('_'));
}

std::vector<Path> arraysIn(const Path& folder)
{
    std::vector<Path> files;
    std::error_code error;
    for (std::filesystem::recursive_directory_iterator at(folder, error), end; !error && at != end;
         at.increment(error)) {
        // macOS puts a hidden "._NAME" beside each file that it copies.
        if (at->path().extension() == ".npy" && !utf8(at->path().filename()).starts_with("._") &&
            !at->is_symlink(error))
            files.push_back(at->path());
    }
    return files;
}

/// From -1 to 1, over the values in row-major sequence.
double correlation(const Tensor& first, const Tensor& second)
{
    const std::vector<double> x = first.reals();
    const std::vector<double> y = second.reals();
    const auto dot = [](const std::vector<double>& u, const std::vector<double>& v) {
        return std::transform_reduce(u.begin(), u.end(), v.begin(), 0.0);
    };
    const double value = dot(x, y) / std::sqrt(dot(x, x) * dot(y, y));
    return std::isfinite(value) ? value : 0;
}

class DumpComparer {
public:
    DumpComparer(const NamedTensors& dump, const std::shared_ptr<const Analysis>& model, const Dialects& dialects,
                 const ComparisonOptions& options, const Progress& progress)
        : b_(model, dialects), options_(options), progress_(progress)
    {
        Body body;
        // The names give the sequence of computing, in which "layer2" comes before "layer10".
        std::vector<std::pair<std::string, Tensor>> sorted(dump.begin(), dump.end());
        std::ranges::sort(sorted,
                          [](const auto& x, const auto& y) { return platform::isNaturallyBefore(x.first, y.first); });
        for (const auto& [name, value] : sorted) {
            const VariableId id = recorded_.newVariableId();
            recorded_.put(Variable{.id = id, .name = name, .info = {value.type(), toShape(value.dims())}});
            body.inputs.push_back(id);
            values_[id] = value;
        }
        recorded_.put(body);
        pairByName();
        chooseInputs();
        namesAllOutputs_ = outputsWithoutGoal().empty();
    }

    Comparison run(const Comparison& blank)
    {
        const ComparedModel a(recorded_);
        Reference reference(a, values_, progress_);
        // Each round pairs the first tensor that agrees with nothing, so that the search can go on past it.
        for (size_t round = 0;; ++round) {
            constexpr size_t mostRounds = 24;
            Comparison comparison = blank;
            for (const VariableLink& goal : goals_)
                comparison.outputs.push_back({{nameOf(goal.inA), b_.graph().variable(goal.inB).name, {}}});
            ValueMatcher matcher(reference, b_, inputs_, goals_, options_.tolerance, progress_);
            matcher.advance();
            if (round == 0 && adoptMatches(matcher))
                continue;
            faults_ = examine(matcher, inputs_, comparison);
            if (round < mostRounds && (adoptMatches(matcher) || pairNextByLikeness(matcher)))
                continue;
            conclude(comparison);
            return comparison;
        }
    }

    /// For the faults that `run` has found.
    void repair(Comparison& comparison, const RepairTest& holds)
    {
        while (!changesOf(faults_).empty()) {
            const ComparedModel changed(withCanonicalChanges(b_, changesOf(faults_), b_.dialects(), progress_),
                                        b_.dialects());
            if (!withdrawRepairs(faults_, nodesWithFixedExtents(faults_, b_, changed, false), "the dump's inputs"))
                break;
        }
        repairFaults(comparison, faults_, b_, inputs_, holds, progress_);
    }

private:
    const std::string& nameOf(VariableId inDump) const { return recorded_.variable(inDump).name; }

    void pairByName()
    {
        std::map<std::string, VariableId> variables;
        const auto offer = [&](const std::string& name, VariableId id) {
            if (!name.empty())
                variables.try_emplace(plainName(name), id);
        };
        for (const Body::Output& output : b_.graph().body().outputs)
            offer(output.name, output.variable);
        b_.graph().forEachVariable([&](const Variable& variable) {
            if (b_.isLive(variable.id))
                offer(variable.name, variable.id);
        });
        for (const VariableId id : recorded_.body().inputs) {
            const auto stated = std::ranges::find(options_.pairs, nameOf(id), &NamePair::a);
            const auto found = variables.find(plainName(stated != options_.pairs.end() ? stated->b : nameOf(id)));
            if (found == variables.end() && stated != options_.pairs.end())
                throw Diagnostic(fmt::format("The model has no variable {}.", quote(stated->b)),
                                 "\"axiscope info --json\" lists them.");
            if (found != variables.end())
                addGoal({id, found->second, stated != options_.pairs.end() ? stated->from : Dims()});
        }
    }

    void addGoal(const VariableLink& goal)
    {
        paired_.insert(goal.inA);
        if (std::ranges::count(goals_, goal.inB, &VariableLink::inB) == 0)
            goals_.push_back(goal);
    }

    void chooseInputs()
    {
        NamedTensors given = options_.inputs;
        for (const VariableId input : b_.graph().body().inputs) {
            const Variable& variable = b_.graph().variable(input);
            const auto named = std::ranges::find(goals_, input, &VariableLink::inB);
            for (const VariableId id : named != goals_.end() ? VariableIds{named->inA} : recorded_.body().inputs) {
                const Tensor value = withBatchAxis(values_.at(id), variable.info, b_.orderOf(input));
                const Shape shape = variable.info.shape.value_or(Shape(value.rank()));
                const auto from = permutationBetween({}, {}, value.rank(), [&](const Dims& permutation) {
                    return std::ranges::equal(toShape(permuted(value.dims(), permutation)), shape,
                                              std::not_fn(&Extent::differsFrom));
                });
                if (from && (named != goals_.end() || !paired_.contains(id)) && !given.contains(variable.name)) {
                    given[variable.name] = Alignment::permuting(value.dims(), *from).apply(value);
                    inputNames_.push_back({nameOf(id), variable.name, *from});
                    paired_.insert(id);
                }
            }
            if (!given.contains(variable.name))
                throw Diagnostic(fmt::format("The dump has no tensor for the input {}.", quote(variable.name)),
                                 "Dump the inputs too, or give them with --input.");
            if (named != goals_.end())
                goals_.erase(named);
        }
        inputs_ = completeInputs(b_.graph(), given);
        // The dump may hold an input that was also given.
        for (const auto& [id, value] : values_) {
            if (std::ranges::count(inputs_, value, &Values::value_type::second) > 0)
                paired_.insert(id);
        }
    }

    /// Makes goals of the tensors that were found by value. True if there were any.
    bool adoptMatches(ValueMatcher& matcher)
    {
        const size_t before = paired_.size();
        for (const NodeId id : b_.steps()) {
            for (const VariableId output : b_.liveOutputs(b_.graph().node(id))) {
                const ValueMatcher::State& state = matcher.stateOf(output);
                if (state.kind == ValueMatcher::State::Matched && !state.isInherited &&
                    !paired_.contains(state.partner.variable))
                    adopt(matcher, output, state.partner);
            }
        }
        // A module that only reshapes, and one that holds others, repeat a tensor.
        for (const VariableId id : recorded_.body().inputs) {
            const auto repeats = [&](VariableId other) {
                const Tensor& value = values_.at(other);
                return value.count() == values_.at(id).count() &&
                       findAgreement(value, values_.at(id), 1, 0).has_value();
            };
            if (!paired_.contains(id) && std::ranges::any_of(paired_, repeats))
                paired_.insert(id);
        }
        return paired_.size() > before;
    }

    void adopt(ValueMatcher& matcher, VariableId inB, const Partner& partner)
    {
        const Tensor expected = matcher.reference().valueOf(partner);
        const Tensor& value = values_.at(partner.variable);
        paired_.insert(partner.variable);
        for (const Dims& from : permutationsOf(value.dims())) {
            if (permuted(value.dims(), from) == expected.dims() &&
                Alignment::permuting(value.dims(), from).apply(value) == expected)
                return addGoal({partner.variable, inB, from});
        }
        if (withoutUnitAxes(value.dims()) == withoutUnitAxes(expected.dims()))
            addGoal({partner.variable, inB, {}});
    }

    /// At most 1, and minus infinity for a pair that the shapes rule out.
    double likenessOf(ValueMatcher& matcher, VariableId inDump, VariableId inB) const
    {
        const Tensor value = matcher.b().execution.valueOf(inB);
        if (const auto partner = matcher.partnerFor({inDump, inB, {}}, value.dims()))
            return correlation(matcher.reference().valueOf(*partner), value);
        // A window with other settings gives other extents, but as many channels.
        const Dims& dims = values_.at(inDump).dims();
        const auto channels = b_.orderOf(inB).find("C");
        const bool mayBeResized = windowOf(b_.graph(), *b_.graph().producer(inB)) && channels &&
                                  dims.size() == value.rank() &&
                                  (dims[1] == value.dims()[*channels] || dims.back() == value.dims()[*channels]);
        return mayBeResized ? -0.1 : -std::numeric_limits<double>::infinity();
    }

    /// Pairs the first tensor that is left with the most similar variable in the layers after the last match.
    bool pairNextByLikeness(ValueMatcher& matcher)
    {
        constexpr int mostLayers = 8;
        for (const VariableId id : recorded_.body().inputs) {
            if (paired_.contains(id) || !hopeless_.insert(id).second)
                continue;
            std::optional<VariableLink> best;
            double bestScore = -std::numeric_limits<double>::infinity();
            for (const NodeId step : b_.steps()) {
                const VariableId output = b_.graph().node(step).output();
                const ValueMatcher::State& state = matcher.stateOf(output);
                if (state.kind != ValueMatcher::State::Unmatched || state.isInherited || state.layers > mostLayers ||
                    matcher.goalAt(output) != nullptr)
                    continue;
                // A shifted window leaves little likeness, and then the earliest candidate is the best guess.
                const double score = likenessOf(matcher, id, output) - 0.2 * state.layers;
                if (score > bestScore) {
                    bestScore = score;
                    best = {id, output, {}};
                }
            }
            if (best) {
                addGoal(*best);
                return true;
            }
        }
        return false;
    }

    void conclude(Comparison& comparison) const
    {
        constexpr size_t mostNames = 5;
        comparison.inputs = inputNames_;
        comparison.inputsOfB = b_.asInFile(inputs_);
        comparison.basis = fmt::format("{} of {}", paired_.size(), counted(values_.size(), "dumped tensor"));
        std::vector<std::string> left;
        for (const VariableId id : recorded_.body().inputs) {
            if (!paired_.contains(id) && left.size() < mostNames)
                left.push_back(quote(nameOf(id)));
        }
        // What is left may be labels, or the result of a layer that the model lacks. Only the outputs' names tell.
        const bool isComplete = left.empty() ? outputsWithoutGoal().empty() : namesAllOutputs_;
        if (!left.empty())
            comparison.limits.push_back(
                fmt::format("No variable has the name, the values or the shape of {}{}.", join(left, ", "),
                            values_.size() - paired_.size() > left.size() ? " and others" : ""));
        for (const std::string& output : outputsWithoutGoal())
            comparison.limits.push_back(fmt::format("The dump has no tensor for the output {}.", quote(output)));
        if (comparison.verdict == Comparison::Verdict::Equivalent && !isComplete)
            comparison.verdict = Comparison::Verdict::Incomplete;
    }

    std::vector<std::string> outputsWithoutGoal() const
    {
        std::vector<std::string> names;
        for (const Body::Output& output : b_.graph().body().outputs) {
            if (std::ranges::none_of(goals_, [&](const VariableLink& goal) {
                    return b_.rootOf(goal.inB) == b_.rootOf(output.variable);
                }))
                names.push_back(output.name);
        }
        return names;
    }

    ComparedModel b_;
    const ComparisonOptions& options_;
    Progress progress_;
    Graph recorded_;
    Values values_;
    Values inputs_;
    std::vector<NamePair> inputNames_;
    std::vector<VariableLink> goals_;
    std::vector<Fault> faults_;
    std::set<VariableId> paired_;
    std::set<VariableId> hopeless_;
    bool namesAllOutputs_ = false;
};

} // namespace

bool isDump(const Path& path, const std::vector<Format>& formats)
{
    std::error_code error;
    if (!std::filesystem::is_directory(path, error))
        return path.extension() == ".npz";
    // A model's folder may hold test data. A dump may hold a file with a generic name, such as config.json.
    const auto isModel = [&](const Format& format) {
        const auto mainFile = mainFileIn(path, format);
        return mainFile && std::ranges::count(format.extensions, utf8(mainFile->extension())) > 0;
    };
    return std::ranges::none_of(formats, isModel) && !arraysIn(path).empty();
}

NamedTensors readDump(const Path& path)
{
    std::error_code error;
    if (!std::filesystem::is_directory(path, error))
        return readTensors(path);
    NamedTensors tensors;
    for (const Path& file : arraysIn(path)) {
        for (const auto& entry : readTensors(file))
            tensors[utf8(file.lexically_relative(path).replace_extension())] = entry.second;
    }
    return tensors;
}

Comparison compareWithDump(const NamedTensors& dump, const std::shared_ptr<const Analysis>& model,
                           const Dialects& dialects, const ComparisonOptions& options, const Progress& progress)
{
    model->model->verifyChecksums(progress);
    DumpComparer comparer(dump, model, dialects, options, progress);
    Comparison comparison = comparer.run({.b = model, .fileA = {"the dump"}, .fileB = {model->model->path}});
    comparer.repair(comparison, [&](const std::shared_ptr<const Analysis>& repaired) {
        const Comparison again = DumpComparer(dump, repaired, dialects, options, progress).run({.b = repaired});
        return again.verdict != Comparison::Verdict::Different && !again.outputs.empty() &&
               std::ranges::all_of(again.outputs, &OutputCheck::agrees);
    });
    return comparison;
}

} // namespace axiscope::compare
