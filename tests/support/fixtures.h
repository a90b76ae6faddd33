#pragma once

#include "core/edits/references.h"
#include "core/model/snapshot.h"
#include "core/model/toolbox.h"
#include "core/run/inputs.h"

#include <QTemporaryDir>
#include <QTest>

namespace axiscope::testing {

const Toolbox& toolbox();
Path sourcePath(const std::string& relative);

/// Parses textual IR and infers its shapes.
Graph graphOf(const std::string& text);
std::string textOf(const Graph& graph);
std::shared_ptr<const Analysis> openFile(const Path& path, const ShapeBindings& bindings = {});
const Variable& variableNamed(const Graph& graph, const std::string& name);
/// "2×3×batch", or "unknown".
std::string shapeOf(const Graph& graph, const std::string& name);

/// On seeded random inputs, but for the given ones.
std::vector<Tensor> runGraph(const Graph& graph, const NamedTensors& given = {});
/// Exports as plain JavaScript and runs that in node. The results have the types of the graph's outputs.
std::vector<Tensor> runInNode(const Graph& graph, const NamedTensors& given = {});
/// The results have the types of exported code.
std::vector<Tensor> runFolderInNode(const Path& folder, const std::vector<Tensor>& inputs);
/// The tensor that a JavaScript array of this class holds, such as a "Float32Array".
Tensor tensorOfArray(const std::string& arrayClass, const Dims& dims, const std::vector<double>& values);
/// Exported code gives all reals as float32, and all else as int32.
ElementType exportedType(ElementType type);
/// Empty if the element types and the shapes are equal, and the values close. Otherwise says what differs.
std::string differences(const Tensor& actual, const Tensor& expected, double rtol = 1e-4, double atol = 1e-5);
std::string differences(const std::vector<Tensor>& actual, const std::vector<Tensor>& expected, double rtol = 1e-4,
                        double atol = 1e-5);

/// The message of the diagnostic that `work` throws, or "no diagnostic".
std::string messageOf(const std::function<void()>& work);

class Scratch {
public:
    Path operator/(const std::string& name) const { return Path(folder_.path().toStdString()) / name; }
    Path write(const std::string& name, std::string_view contents) const;

private:
    QTemporaryDir folder_;
};

} // namespace axiscope::testing

#define COMPARE_TEXT(actual, expected)                                                                                 \
    QCOMPARE(QString::fromStdString(std::string(actual)), QString::fromStdString(std::string(expected)))
#define VERIFY_CONTAINS(text, part)                                                                                    \
    do {                                                                                                               \
        const auto whole_ = std::string(text);                                                                         \
        QVERIFY2(whole_.find(part) != std::string::npos, whole_.c_str());                                              \
    } while (false)
