#pragma once

#include "core/backends/backend.h"
#include "core/backends/gpu/splitting.h"

namespace axiscope::gpu {

/// The shared passes, with large variables split once the orders are settled.
std::vector<Pass> passesUpToFusion(const Capacity& capacity);

/// What both GPU backends export: data that says which shader runs on what, for a small runtime to follow.
class ShaderProgram {
public:
    /// The runtime is the resource "`backend`/`backend`.mjs". `opening` is a comment on how to read the file.
    ShaderProgram(std::string backend, std::string opening) : backend_(std::move(backend)), opening_(std::move(opening))
    {
    }

    /// `fields` are the step's properties besides its shader. Equal shaders are written once.
    void addStep(const code::Plan& plan, const code::Plan::Step& step, const std::string& shader,
                 const std::string& fields);
    /// A list of objects, each given by its properties.
    void addTable(std::string_view name, const std::vector<std::string>& rows);
    /// Source that shaders include, as `${name}`.
    void addShared(std::string_view name, std::string_view source);

    /// With open sizes, the steps and tables may use the `sizes`, `offsets` and `length` of the runtime's `Layout`.
    code::Code finish(bool hasOpenSizes = false) const;

private:
    std::string backend_;
    std::string opening_;
    std::vector<std::pair<std::string, NodeId>> steps_;
    std::string tables_;
    std::string shared_;
    code::Definitions shaders_;
};

} // namespace axiscope::gpu
