#pragma once

#include "core/formats/plugin.h"

namespace axiscope::tflite_format {

FormatPlugin plugin();
Dialect dialect();
EditSupport editSupport();

} // namespace axiscope::tflite_format
