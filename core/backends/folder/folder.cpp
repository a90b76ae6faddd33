#include "core/backends/folder/folder.h"

#include "core/backends/folder/export_files.h"
#include "core/backends/folder/interface.h"
#include "core/backends/folder/quantized_weights.h"
#include "core/backends/folder/trial.h"
#include "core/backends/folder/weights_file.h"
#include "core/backends/plan/code_passes.h"
#include "core/backends/plan/scans.h"
#include "core/backends/plan/size_inference.h"
#include "core/support/resources.h"
#include "core/support/text.h"

namespace axiscope::code {
namespace {

class FolderWriter {
public:
    FolderWriter(const Graph& graph, const ExportOptions& options, const Progress& progress)
        : trial_(graph, progress),
          options_(options),
          progress_(progress),
          files_(progress),
          isQuantized_(hasQuantizedWeights(graph))
    {
        if (!trial_.failure().empty())
            note("The demo page has no outputs to check against, since its inputs don't suit the model: " +
                 trial_.failure());
    }

    void addBackend(const Backend& backend, Generated& made, const Path& folder)
    {
        if (backend.build)
            backend.build(made.code, progress_);
        const WeightsFile weights = encodeWeights(made.plan, options_.weights, isQuantized_, progress_);
        const bool isRounded = options_.weights != WeightFormat::Float32;
        const Trial own = isRounded ? trial_.with(made.plan.graph, weights.rounded, progress_) : trial_;
        expectations_.push_back(fmt::format("\"{}\": {}", backend.name, own.expectations(trial_)));
        if (isRounded)
            reportRounding(backend, made.plan, weights, own);
        for (const auto& notices : {interfaceNotices(made.plan), made.code.notices})
            std::ranges::for_each(notices, [&](const std::string& notice) { note(notice); });
        files_.add(folder, "weights.bin", weights.bytes);
        for (const GeneratedFile& file : made.code.files)
            addSource(folder, file);
        for (const std::string& name : made.code.unbuilt)
            files_.addUnbuilt(folder, name);
        addResource(folder, "runtime.mjs");
        if (weights.isEncoded)
            addResource(folder, "decode.mjs");
        if (made.plan.sizes.isOpen())
            addResource(folder, "sizes.mjs");
        addSource(folder, typeDeclarations(made.plan));
        addSource(folder, modelModule(made.plan, backend.name, weights.isEncoded, weights.bytes.size()));
    }

    void addLoader(const std::vector<std::string>& backends, const Plan& plan, const Path& folder)
    {
        for (const std::string& backend : backends)
            files_.addSubfolder(folder, backend);
        addResource(folder, "choose.mjs");
        addSource(folder, typeDeclarations(plan, backends));
        addSource(folder, loaderModule(backends, plan.sizes.isOpen()));
    }

    void note(const std::string& notice)
    {
        if (std::ranges::count(notices_, notice) == 0)
            notices_.push_back(notice);
    }

    std::vector<std::string> finish(const Path& folder)
    {
        addResource(folder, "index.html");
        addResource(folder, "demo.mjs");
        files_.add(folder, "expected.json", "{\n" + join(expectations_, ",\n") + "\n}\n");
        files_.commit();
        return notices_;
    }

private:
    void addSource(const Path& folder, const GeneratedFile& file) { files_.add(folder, file.path(), file.text()); }

    void addResource(const Path& folder, const std::string& name) { files_.add(folder, name, resource("web/" + name)); }

    void reportRounding(const Backend& backend, const Plan& plan, const WeightsFile& weights, const Trial& rounded)
    {
        const std::string sizes =
            fmt::format("In {}, the weights for {} take {} bytes instead of {}",
                        weightFormatNames[static_cast<size_t>(options_.weights)], backend.title,
                        withThousands(std::ssize(weights.bytes)), withThousands(plan.weightBytes));
        if (!trial_.failure().empty())
            return note(sizes + ". The resulting error could not be measured.");
        note(fmt::format("{}. On random inputs, that moves an output by up to {:.3g}% of its largest value.", sizes,
                         100 * rounded.errorFrom(trial_)));
    }

    Trial trial_;
    ExportOptions options_;
    Progress progress_;
    ExportFiles files_;
    bool isQuantized_;
    std::vector<std::string> expectations_;
    std::vector<std::string> notices_;
};

} // namespace

Graph prepare(Graph graph, const std::vector<Pass>& passes, const Progress& progress)
{
    if (!hasOpenSizes(graph))
        return runPasses(std::move(graph), passes, progress);
    graph = withRecurrentScans(std::move(graph));
    // What one pass uncovers, as by unrolling a loop, may give formulas to the shapes after it.
    for (const Pass& pass : passes)
        graph = runPasses(withInferredSizes(std::move(graph)), {pass}, progress);
    return graph;
}

Generated generate(const Backend& backend, const Graph& prepared, const ExportOptions& options,
                   const Progress& progress)
{
    Generated made{makePlan(prepared, backend.machine, backend.title, progress), {}};
    made.code = backend.emit(made.plan, options, progress);
    if (const int64_t bytes = made.plan.arenaBytes + made.plan.weightBytes; bytes > INT32_MAX)
        throw Diagnostic(fmt::format("The weights and buffers take {} bytes, but exported code can address only 2 GB.",
                                     withThousands(bytes)),
                         "Bind smaller shapes, or extract a part of the model.");
    return made;
}

std::vector<std::string> writeFolder(const std::vector<Backend>& wanted, const Graph& graph, const Path& folder,
                                     const ExportOptions& options, const Progress& progress)
{
    std::vector<Generated> made;
    std::vector<std::string> names;
    std::vector<Backend> backends;
    std::vector<std::string> leftOut;
    for (const Backend& backend : wanted) {
        if (wanted.size() > 1 && !backend.machine.takesOpenSizes && hasOpenSizes(graph)) {
            leftOut.push_back(backend.title);
            continue;
        }
        backends.push_back(backend);
        std::vector<Pass> passes = backend.passes(options);
        std::erase_if(passes, [](const Pass& pass) { return pass.name == placingPassName; });
        made.push_back(generate(backend, prepare(graph, passes, progress), options, progress));
        if (SizeTable& sizes = made.back().plan.sizes; sizes.isOpen())
            requireUnstretchedNormalizations(graph, sizes);
        names.push_back(backend.name);
    }
    FolderWriter writer(withInferredSizes(graph), options, progress);
    for (const std::string& title : leftOut)
        writer.note(title + " is left out, since it needs fixed shapes. To have it, bind the open sizes.");
    for (size_t i = 0; i < backends.size(); ++i)
        writer.addBackend(backends[i], made[i], backends.size() == 1 ? folder : folder / names[i]);
    if (backends.size() > 1)
        writer.addLoader(names, made.front().plan, folder);
    return writer.finish(folder);
}

} // namespace axiscope::code
