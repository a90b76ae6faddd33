#pragma once

#include "tests/support/fixtures.h"

namespace axiscope::testing::tensorflow {

using Opened = std::shared_ptr<const Analysis>;

Path dataPath(const std::string& name);
Opened openGraph(const Path& path, const ReadOptions& options = {});
/// Opens a GraphDef that is given as text.
Opened openText(const std::string& text, const ReadOptions& options = {});
/// Saves the model, and opens what was saved.
Opened savedAgain(const Opened& analysis, const Path& path);

/// Each output that differs from what TensorFlow computed for the model of this name.
std::string disagreements(const Graph& graph, const std::string& name);
std::string findingsOf(const Opened& analysis);
std::string operatorsOf(const Graph& graph);
/// "x,y > z".
std::string endsOf(const Graph& graph);

// Pieces of a GraphDef's text.
std::string attribute(const std::string& name, const std::string& value);
std::string list(const std::string& name, const Dims& values);
std::string node(const std::string& name, const std::string& type, const std::vector<std::string>& inputs,
                 const std::string& attributes = {});
std::string placeholder(const std::string& name, const Dims& dims);
std::string constant(const std::string& name, const std::string& type, const Dims& dims, const std::string& values);
std::string window(const std::string& padding, const Dims& strides = {1, 2, 2, 1});
/// x (1×6×6×1), then a convolution, a max pooling and an average pooling.
std::string smallNetwork();

} // namespace axiscope::testing::tensorflow
