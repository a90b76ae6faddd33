#pragma once

#include "core/diagram/folding.h"
#include "core/model/toolbox.h"
#include "views/work/input_files.h"

namespace axiscope::cli {

/// The options of all subcommands, as they were typed.
struct Options {
    std::string model;
    ReadOptions reading;
    std::vector<std::string> shapes;
    std::vector<std::string> symbols;
    std::vector<std::string> values;
    std::optional<std::string> passes;
    bool json = false;
    std::string output;
    std::vector<std::string> inputs;
    std::vector<std::string> variables;
    std::string scaling = "unit";
    uint64_t seed = 0;
    bool verify = false;
    bool list = false;
    std::vector<std::string> edits;
    bool measures = false;
    std::string target;
    int64_t opset = 0;
    std::string weightFormat = "float32";
    int64_t maxTextureSize = ExportOptions().maxTextureSize;
    std::string theme;
    bool isHorizontal = false;
    std::vector<std::string> from;
    std::vector<std::string> to;

    // For comparing.
    std::string other;
    ReadOptions readingB;
    std::vector<std::string> pairs;
    std::optional<double> tolerance;
    std::string samples;
    bool structure = false;
    std::string fix;
    std::string report;
    std::string witness;

    // For the window.
    std::string screenshot;
    std::string select;
    std::string size;
    bool expands = false;
    std::optional<Level> level;
    std::optional<double> zoom;
};

ShapeBindings bindingsOf(const Options& options);
/// An input of `graph` that has no rank also gets the shape of its `--input`.
ShapeBindings bindingsOf(const Options& options, const Graph& graph);
InputChoice inputChoiceOf(const Options& options, const Graph& graph);

// Each returns the exit status, and throws a `Diagnostic` for bad input.
int info(const Options& options, const Toolbox& toolbox);
int check(const Options& options, const Toolbox& toolbox);
int diff(const Options& options, const Toolbox& toolbox);
int render(const Options& options, const Toolbox& toolbox);
int run(const Options& options, const Toolbox& toolbox);
int passes(const Options& options, const Toolbox& toolbox);
int edit(const Options& options, const Toolbox& toolbox);
int exportTo(const Options& options, const Toolbox& toolbox);
int extract(const Options& options, const Toolbox& toolbox);
int operators(const Options& options, const Toolbox& toolbox);
int window(const Options& options, const Toolbox& toolbox);

} // namespace axiscope::cli
