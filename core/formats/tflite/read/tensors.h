#pragma once

#include "core/formats/tflite/quantization.h"
#include "core/formats/tflite/read/flat_table.h"
#include "core/ir/tensor_info.h"

namespace axiscope::tflite_format {

/// A tensor of a subgraph.
struct TensorEntry {
    std::string name;
    /// A constant has its values here, which stay in the file until they are needed. So has a state its first ones.
    TensorInfo info;
    std::optional<StatedQuantization> quantization;
    /// It is quantized in a way that `quantization` can't express.
    bool hasOtherQuantization = false;
    /// An operator such as the LSTM changes it, and finds it so on the next run.
    bool isState = false;
    /// It is the handle of a variable or a table.
    bool isResource = false;
    /// Its converter was recent enough to tell open extents from fixed ones.
    bool isShapeReliable = false;
};

/// `buffers` are the places of the model's buffers, in bytes.
TensorEntry readTensor(const FlatTable& table, const std::vector<Place>& buffers,
                       const std::shared_ptr<const InputFile>& file);
/// Gives a matrix with a scale for each block its quantization. Those scales are another of the subgraph's `tensors`.
void readBlockScales(const FlatTable& table, const std::vector<TensorEntry>& tensors, TensorEntry& entry);

/// Values that are read when they are first needed. Throws if there are too few bytes.
Tensor tensorAt(const std::shared_ptr<const InputFile>& file, Place bytes, ElementType type, const Dims& dims);
ElementType typeOfCode(uint8_t code);

template <class Wide, class Stored>
std::vector<Wide> listAs(const FlatTable& table, int field)
{
    const std::vector<Stored> stored = table.list<Stored>(field);
    return {stored.begin(), stored.end()};
}
inline Dims integersAt(const FlatTable& table, int field)
{
    return listAs<int64_t, int32_t>(table, field);
}

} // namespace axiscope::tflite_format
