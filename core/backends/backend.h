#pragma once

#include "core/backends/kernels/generated_file.h"
#include "core/backends/plan/plan.h"
#include "core/passes/pass.h"
#include "core/targets/target.h"

namespace axiscope::code {

/// A backend's share of an exported folder. One file is "network.mjs", which exports a `start` as
/// `resources/web/runtime.mjs` describes it. The interface, the weights, that runtime and the demo are added to it.
struct Code {
    /// The source files, with the one that a reader should see first in front. Binary files come only from
    /// `Backend::build`.
    std::vector<GeneratedFile> files;
    /// Files that `Backend::build` couldn't make, and that the user may build later.
    std::vector<std::string> unbuilt;
    std::vector<std::string> notices;
};

/// One kind of exported code, such as WebGPU: the passes that prepare a graph for it, and what prints its source.
struct Backend {
    /// For the command line.
    std::string name;
    /// The name for people, as it is written within a sentence.
    std::string title;
    Machine machine;
    /// What takes an optimized graph to one that can be planned.
    std::function<std::vector<Pass>(const ExportOptions&)> passes;
    /// Prints the source. It touches no file, since the Code panel calls it too. It throws, naming each node, for what
    /// the backend can't express.
    std::function<Code(Plan&, const ExportOptions&, const Progress&)> emit;
    /// Optional: compiles, somewhere else than in the exported folder, and adds the results.
    std::function<void(Code&, const Progress&)> build;
    bool usesTextures = false;
};

/// A target for each backend, and "web" for all of them.
std::vector<Target> targets();

} // namespace axiscope::code
