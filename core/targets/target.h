#pragma once

#include "core/ir/graph.h"
#include "core/support/files.h"

namespace axiscope {

namespace code {
struct Backend;
}

/// How exported code stores its weights. It computes in float32 with any of them.
enum class WeightFormat : uint8_t { Float32, Float16, Int8 };
constexpr auto weightFormatNames = std::to_array<std::string_view>({"float32", "float16", "int8"});

/// What a user may choose about an export. A target takes what applies to it.
struct ExportOptions {
    /// The version of the operator set, for a target that has several. 0 picks one.
    int64_t opset = 0;
    WeightFormat weights = WeightFormat::Float32;
    /// For WebGL, in texels along a side.
    int64_t maxTextureSize = 4096;

    bool operator==(const ExportOptions&) const = default;
};

/// Something that a lowered graph can be written as.
struct Target {
    std::string name;
    std::string title;
    /// With its dot; empty for a target that writes a folder.
    std::string extension;
    /// Code is optimized unless the user says otherwise.
    bool isCode = false;
    /// Returns notices for the user.
    std::function<std::vector<std::string>(const Graph&, const Path&, const ExportOptions&, const Progress&)> write;
    /// It can write inputs that have a default value. Other targets get those as constants.
    bool hasOptionalInputs = false;
    /// It can write the source nodes of any dialect, and thus a graph that is only partly lowered.
    bool holdsSourceNodes = false;
    /// It stands for a format that can only save its own models, so `write` refuses every graph.
    bool onlySaves = false;
    /// It heeds `ExportOptions::maxTextureSize`.
    bool usesTextures = false;
    /// For a target that is the code of one backend.
    std::shared_ptr<const code::Backend> backend;
};

} // namespace axiscope
