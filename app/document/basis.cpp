#include "app/document/basis.h"

#include "core/edits/carried_edits.h"
#include "core/formats/open.h"
#include "core/support/text.h"

namespace axiscope {
namespace {

/// The same passes for another reading of the file, in which the old sites mean nothing.
Pipeline withoutSites(const Pipeline& old, const std::vector<Pass>& lowering)
{
    Pipeline pipeline(lowering, {}, {});
    for (const Pipeline::Entry& entry : std::span(old.entries).subspan(old.fixed)) {
        if (!entry.only)
            pipeline.insert(pipeline.entries.size(), {entry.pass, entry.isEnabled});
    }
    return pipeline;
}

} // namespace

Pipeline usualPipeline(const Toolbox& toolbox, const Model& model, const std::vector<Pass>& passes)
{
    return Pipeline(toolbox.loweringPasses(model), passes, toolbox.allPasses());
}

Basis basisOf(const Opening& opening, const Toolbox& toolbox, const std::vector<Pass>& passes, const Progress& progress)
{
    return inFile(utf8(opening.model->path), [&] {
        const auto unedited = analyse(opening.model, opening.bindings, toolbox.dialects, progress);
        return Basis{unedited, opening.bindings, withEdits(unedited, opening.edits, toolbox.dialects, progress),
                     opening.edits, std::make_shared<const Pipeline>(usualPipeline(toolbox, *opening.model, passes))};
    });
}

Rereading readAgain(const Basis& old, const Path& path, const std::vector<Edit>& savedEdits, const Toolbox& toolbox,
                    const Progress& progress)
{
    return inFile(utf8(path), [&] {
        const auto model = openModel(path, toolbox.formats, old.unedited->model->options, progress);
        Basis basis{.bindings = old.bindings,
                    .pipeline =
                        std::make_shared<const Pipeline>(withoutSites(*old.pipeline, toolbox.loweringPasses(*model)))};
        std::vector<std::string> dropped;
        try {
            checkBindings(model->graph, basis.bindings);
        } catch (const Diagnostic& diagnostic) {
            basis.bindings = {};
            dropped.push_back("input shapes and values: " + diagnostic.cause());
        }
        basis.unedited = analyse(model, basis.bindings, toolbox.dialects, progress);
        const auto [firstLacked, firstUndone] = std::ranges::mismatch(old.edits, savedEdits);
        if (const auto undone = static_cast<size_t>(savedEdits.end() - firstUndone); undone > 0)
            dropped.push_back("the undoing of " + counted(undone, "edit") + " that the file has");
        const auto saved = withEdits(old.unedited, {old.edits.begin(), firstLacked}, toolbox.dialects, progress);
        const CarriedEdits carried =
            carryEdits({firstLacked, old.edits.end()}, saved->source, basis.unedited->source, toolbox.dialects);
        basis.edits = carried.kept;
        basis.analysis = withEdits(basis.unedited, basis.edits, toolbox.dialects, progress);
        std::ranges::copy(carried.dropped, std::back_inserter(dropped));
        return Rereading{basis, dropped};
    });
}

} // namespace axiscope
