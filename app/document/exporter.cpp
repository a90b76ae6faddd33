#include "app/document/exporter.h"

#include "core/backends/folder/folder.h"
#include "core/backends/kernels/open_sizes.h"
#include "core/model/export.h"
#include "core/model/rewriting.h"
#include "core/model/saving.h"
#include "core/model/snapshot.h"
#include "views/qt_text.h"

#include <QTemporaryFile>

namespace axiscope {
namespace {

using Notices = std::vector<std::string>;

code::Generated codeOf(const Graph& graph, const code::Backend& backend, const ExportOptions& options,
                       const Progress& progress)
{
    return code::generate(backend, code::prepare(graph, backend.passes(options), progress), options, progress);
}

/// A target that refuses the same graphs, but compiles and writes nothing.
Target dryRunOf(const Target& target, const std::vector<Target>& all)
{
    Target dry = target;
    dry.write = [target, all](const Graph& graph, const Path&, const ExportOptions& options, const Progress& progress) {
        if (target.backend) {
            codeOf(graph, *target.backend, options, progress);
        } else if (target.isCode) {
            for (const Target& each : all) {
                if (each.backend && (each.backend->machine.takesOpenSizes || !code::hasOpenSizes(graph)))
                    codeOf(graph, *each.backend, options, progress);
            }
        } else if (QTemporaryFile file; file.open()) {
            // A writer goes through the whole graph before it creates its file, and no file can lie inside another.
            const Path nowhere = toPath(file.fileName());
            try {
                target.write(graph, nowhere / ("trial" + target.extension), options, progress);
            } catch (const Diagnostic& diagnostic) {
                if (!diagnostic.file().starts_with(utf8(nowhere)))
                    throw;
            }
        }
        return Notices();
    };
    return dry;
}

} // namespace

Exporter::Exporter(Basis basis, const Cursor& cursor, Toolbox toolbox)
    : basis_(std::move(basis)), cursor_(cursor), toolbox_(std::move(toolbox))
{
}

std::shared_ptr<const Analysis> Exporter::analysisFor(const ExportRequest& request, const Progress& progress) const
{
    const ShapeBindings bindings = withFixedSizes(basis_.bindings, request.sizes);
    if (bindings == basis_.bindings)
        return basis_.analysis;
    const Dialects& dialects = toolbox_.dialects;
    auto fixed =
        withEdits(analyse(basis_.analysis->model, bindings, dialects, progress), basis_.edits, dialects, progress);
    if (const Notices errors = newErrors(*basis_.analysis, *fixed); !errors.empty())
        fail("The model can't take {}. {}", describeFixed(request.sizes), errors.front());
    return fixed;
}

bool Exporter::onlySaves(const Analysis& analysis, const ExportRequest& request) const
{
    return !request.isAfterPasses && cursor_.position == 0 &&
           amountsToSaving(analysis, request.target, {}, request.options);
}

Notices Exporter::convert(const std::shared_ptr<const Analysis>& analysis, const ExportRequest& request,
                          const Path& path, const Progress& progress) const
{
    const Target& target = request.target;
    if (target.isCode || request.isAfterPasses)
        return exportModel(*analysis, target, basis_.pipeline->chosenPasses(), request.options, path, progress);
    if (cursor_.position == 0)
        return exportModel(*analysis, target, {}, request.options, path, progress);
    analysis->model->verifyChecksums(progress);
    const auto history =
        analysis == basis_.analysis
            ? basis_.history
            : std::make_shared<const History>(recordPasses(analysis->source, basis_.pipeline->passes(), progress));
    const Cursor cursor = history == basis_.history ? cursor_ : carriedOver(cursor_, *basis_.history, *history);
    const ModelSnapshot snapshot(analysis, *history, cursor.position);
    return writeLowered(target.holdsSourceNodes ? snapshot.graph() : snapshot.lowered(), target, request.options, path,
                        progress);
}

Notices Exporter::write(const ExportRequest& request, const Path& path, const Progress& progress) const
{
    const auto analysis = analysisFor(request, progress);
    refuseNewErrorsInPlace(*analysis, path, toolbox_, progress);
    const auto inPlace = allowInPlace(*analysis->model, path, request.target);
    return onlySaves(*analysis, request) ? saveModel(*analysis, path, progress)
                                         : convert(analysis, request, path, progress);
}

std::string Exporter::obstacleTo(const ExportRequest& request, const Progress& progress) const
{
    try {
        ExportRequest trial = request;
        trial.target = dryRunOf(request.target, toolbox_.targets);
        if (const auto analysis = analysisFor(request, progress); !onlySaves(*analysis, request))
            convert(analysis, trial, {}, progress);
        return {};
    } catch (const Diagnostic& diagnostic) {
        return diagnostic.cause();
    }
}

SizeProposal Exporter::proposeSizes(const ExportRequest& request, const Progress& progress) const
{
    return fixNeededSizes(openSizesOf(*basis_.analysis), [&](const ExportSizes& sizes) {
        return obstacleTo({request.target, request.options, request.isAfterPasses, sizes}, progress);
    });
}

Exporter::Preview Exporter::preview(ExportRequest request, const Progress& progress) const
{
    Preview made;
    request.target.write = [&](const Graph& graph, const Path&, const ExportOptions& options, const Progress&) {
        made.generated =
            std::make_shared<const code::Generated>(codeOf(graph, *request.target.backend, options, progress));
        return Notices();
    };
    try {
        convert(basis_.analysis, request, {}, progress);
    } catch (const Diagnostic&) {
        request.sizes = allFixed(openSizesOf(*basis_.analysis));
        made.fixed = describeFixed(request.sizes);
        if (made.fixed.empty())
            throw;
        convert(analysisFor(request, progress), request, {}, progress);
    }
    return made;
}

} // namespace axiscope
