#include "views/work/comparison_request.h"

#include "core/ir/input_defaults.h"
namespace axiscope {
namespace {

NamedTensors loadGiven(const ModelSnapshot& snapshot, const InputChoice& choice)
{
    NamedTensors given;
    const Values values = choice.files.empty() ? Values() : loadInputs(snapshot, choice);
    for (const auto& entry : choice.files) {
        const Variable& input = inputNamed(snapshot.lowered(), entry.first);
        given[input.name] = values.at(input.id);
    }
    return given;
}

std::vector<std::string> samplesIn(const Path& folder)
{
    std::vector<std::string> names;
    std::error_code error;
    for (std::filesystem::directory_iterator at(folder, error), end; !error && at != end; at.increment(error)) {
        std::error_code unreadable;
        if (at->is_regular_file(unreadable) && !utf8(at->path().filename()).starts_with('.') &&
            isMeantAsInput(at->path()))
            names.push_back(utf8(at->path().filename()));
    }
    if (names.empty())
        throw Diagnostic("This is no folder with images or tensor files in it.",
                         "Give a folder of images or tensor files.")
            .inFile(utf8(folder));
    std::ranges::sort(names);
    return names;
}

} // namespace

compare::ComparisonOptions ComparisonRequest::load(const std::shared_ptr<const Analysis>& model) const
{
    const ModelSnapshot snapshot(model);
    compare::ComparisonOptions options{loadGiven(snapshot, inputs), inputs.seed, {}, pairs, tolerance, listsStructure};
    if (samples.empty())
        return options;
    options.samples.names = samplesIn(samples);
    options.samples.load = [snapshot, names = options.samples.names, folder = samples, fixed = inputs](size_t index) {
        InputChoice choice = fixed;
        for (const VariableId input : requiredInputs(snapshot.lowered()))
            choice.files.try_emplace(snapshot.lowered().variable(input).name, folder / names[index]);
        return loadGiven(snapshot, choice);
    };
    return options;
}

} // namespace axiscope
