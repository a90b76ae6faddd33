#include "core/model/export.h"

namespace axiscope {

std::vector<std::string> exportModel(const Analysis& analysis, const Target& target, const std::vector<Pass>& passes,
                                     const ExportOptions& options, const Path& path, const Progress& progress)
{
    if (target.name == analysis.model->format && passes.empty() && options.opset == 0) {
        analysis.model->save(analysis.source, path, progress);
        return {};
    }
    return target.write(runPasses(analysis.canonical, passes, progress), path, options, progress);
}

} // namespace axiscope
