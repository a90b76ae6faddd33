#pragma once

#include "core/formats/format.h"
#include "core/formats/tflite/read/model_file.h"

namespace axiscope::tflite_format {

/// A model with the graph, the modules and the findings of one entry point.
Model readEntryPoint(const ModelFile& file, const EntryPoint& entry, const Progress& progress);

} // namespace axiscope::tflite_format
