#pragma once

#include "app/document/basis.h"
#include "core/model/cursor.h"
#include "core/model/export_sizes.h"

namespace axiscope {

namespace code {
struct Generated;
}

struct ExportRequest {
    Target target;
    ExportOptions options;
    /// Otherwise the model is written as it is at the cursor. Code always comes after the passes.
    bool isAfterPasses = false;
    /// They hold for this export alone.
    ExportSizes sizes;
};

/// Exports a document as it was at one moment. It owns all that it uses, so it works on any thread.
class Exporter {
public:
    Exporter(Basis basis, const Cursor& cursor, Toolbox toolbox);

    /// Returns notices for the user.
    std::vector<std::string> write(const ExportRequest& request, const Path& path, const Progress& progress) const;
    /// Why `write` would refuse the model, or nothing. It writes no file.
    std::string obstacleTo(const ExportRequest& request, const Progress& progress) const;
    /// The model's open sizes, of which those are fixed that the target needs fixed.
    SizeProposal proposeSizes(const ExportRequest& request, const Progress& progress) const;

    struct Preview {
        std::shared_ptr<const code::Generated> generated;
        /// The sizes that had to be fixed, in words.
        std::string fixed;
    };
    /// The code of a target that is one backend. Sizes that it needs fixed get the proposed values.
    Preview preview(ExportRequest request, const Progress& progress) const;

private:
    std::shared_ptr<const Analysis> analysisFor(const ExportRequest& request, const Progress& progress) const;
    bool onlySaves(const Analysis& analysis, const ExportRequest& request) const;
    std::vector<std::string> convert(const std::shared_ptr<const Analysis>& analysis, const ExportRequest& request,
                                     const Path& path, const Progress& progress) const;

    Basis basis_;
    Cursor cursor_;
    Toolbox toolbox_;
};

} // namespace axiscope
