#include "core/backends/fallback/fallback.h"
#include "core/backends/folder/folder.h"
#include "core/backends/webassembly/webassembly.h"
#include "core/backends/webgl/webgl.h"
#include "core/backends/webgpu/webgpu.h"

namespace axiscope::code {
namespace {

Target targetFor(std::string name, std::string title, const std::vector<Backend>& backends)
{
    title[0] = static_cast<char>(std::toupper(title[0]));
    return {.name = std::move(name),
            .title = std::move(title),
            .isCode = true,
            .write = std::bind_front(writeFolder, backends),
            .usesTextures = std::ranges::any_of(backends, &Backend::usesTextures),
            .backend = backends.size() == 1 ? std::make_shared<Backend>(backends.front()) : nullptr};
}

} // namespace

std::vector<Target> targets()
{
    // In the sequence in which the loader tries them.
    const std::vector<Backend> backends{
        webgpuBackend(),
        webassemblyBackend(),
        webglBackend(),
        fallbackBackend(),
    };
    std::vector<Target> all;
    for (const Backend& backend : backends)
        all.push_back(targetFor(backend.name, backend.title, {backend}));
    all.push_back(targetFor("web", "All Four, with a Loader", backends));
    return all;
}

} // namespace axiscope::code
