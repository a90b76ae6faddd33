#pragma once

#include "core/formats/format.h"
#include "core/passes/pass.h"

namespace axiscope {

struct ExportOptions {
    /// For ONNX; 0 picks one.
    int64_t opset = 0;
};

/// Something that a lowered graph can be written as.
struct Target {
    std::string name;
    std::string title;
    /// With its dot; empty for a target that writes a folder.
    std::string extension;
    /// Code is specialised to fixed shapes, and optimized unless the user says otherwise.
    bool isCode = false;
    /// Returns notices for the user.
    std::function<std::vector<std::string>(const Graph&, const Path&, const ExportOptions&, const Progress&)> write;
};

/// Everything that can be plugged in. It is a plain value, so a caller may add to it or replace a part.
struct Toolbox {
    std::vector<Format> formats;
    Dialects dialects;
    /// The default passes, in their sequence.
    std::vector<Pass> passes;
    std::vector<Target> targets;

    static Toolbox standard();

    /// Reads "default", "none" or names separated by commas.
    std::vector<Pass> choosePasses(std::string_view choice) const;
    const Target& target(std::string_view name) const;
};

} // namespace axiscope
