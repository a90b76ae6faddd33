#include "core/backends/webgl/webgl.h"

#include "core/backends/gpu/program.h"
#include "core/backends/plan/code_passes.h"
#include "core/backends/webgl/channel_modes.h"
#include "core/backends/webgl/fragment_shader.h"
#include "core/support/refusals.h"
#include "core/support/text.h"

namespace axiscope::code {
namespace {

/// Every device with WebGL 2 has this many texture units.
constexpr size_t mostTexturesInShader = 16;
/// The most that common devices allow. The runtime checks the actual limit.
constexpr int64_t mostLayers = 2048;
/// Keeps a texture's area within a shader's integers.
constexpr int64_t largestTextureSize = 32'768;

constexpr auto opening =
    R"(// The network as WebGL 2 fragment shaders. A run draws the steps in sequence, and their shaders follow below.
// A tensor is flat, in row-major sequence, with one value in a texel (R) or four (RGBA). Its place is given as
// [texture, first texel], and is left to other tensors once it has been read.
)";

int64_t textureSizeOf(const ExportOptions& options)
{
    if (options.maxTextureSize < 2 || options.maxTextureSize > largestTextureSize)
        throw Diagnostic(fmt::format("Textures can't be limited to a size of {}.", options.maxTextureSize),
                         fmt::format("Choose a --max-texture-size from 2 to {}.", largestTextureSize));
    return options.maxTextureSize;
}

std::vector<Pass> passesFor(const Machine& machine, const ExportOptions& options)
{
    const int64_t size = textureSizeOf(options);
    std::vector<Pass> passes =
        gpu::passesUpToFusion({size * size, fmt::format("a texture of {0}×{0}", size), mostTexturesInShader});
    passes.push_back(insertConversions());
    passes.push_back(pruneConversions());
    passes.push_back(mergingPass(machine));
    return passes;
}

/// The properties by which the runtime makes it.
std::string describeTexture(const Texture& texture)
{
    return fmt::format(R"(format: "{}32{}", width: {}, height: {}{}{})", texture.format.channels == 1 ? "R" : "RGBA",
                       texture.format.isInteger ? "I" : "F", texture.width, texture.height,
                       texture.layers > 1 ? fmt::format(", layers: {}", texture.layers) : "",
                       texture.isStrip ? ", isStrip: true" : "");
}

class WebGlEmitter {
public:
    WebGlEmitter(Plan& plan, int64_t textureSize, const Progress& progress)
        : plan_(plan),
          textureSize_(textureSize),
          progress_(progress),
          wide_(widenSteps()),
          textures_(plan, bindingsInRgba(), textureSize, progress)
    {
    }

    Code emit()
    {
        program_.addShared(shaderOpeningName, shaderOpening(textures_));
        findShiftedOperands();
        addPorts("inputs", plan_.inputs);
        for (size_t i = 0; i < plan_.steps.size(); ++i) {
            progress_.report(i, plan_.steps.size());
            addStep(plan_.steps[i], wide_[i]);
        }
        addPorts("outputs", plan_.outputs);
        refusals_.throwIfAny("WebGL", "Choose a larger --max-texture-size, or another target.");
        addTextures();
        return program_.finish();
    }

private:
    std::vector<std::optional<FourWide>> widenSteps() const
    {
        std::vector<std::optional<FourWide>> wide;
        for (const Plan::Step& step : plan_.steps) {
            progress_.check();
            wide.push_back(writesRgba(plan_.graph.node(step.node)) ? FourWide::of(step.kernel) : std::nullopt);
        }
        return wide;
    }

    /// A result is in the mode of its step. A real input is in RGBA, and so is a weight that a step reads so.
    std::set<Binding> bindingsInRgba() const
    {
        std::set<Binding> rgba;
        for (const Plan::Port& input : plan_.inputs) {
            if (input.type == Type::Real)
                rgba.insert(input.binding);
        }
        for (size_t i = 0; i < plan_.steps.size(); ++i) {
            if (!wide_[i])
                continue;
            const Plan::Step& step = plan_.steps[i];
            rgba.insert(step.output);
            for (size_t k = 0; k < step.operands.size(); ++k) {
                const Binding operand = step.operands[k];
                if (operand.isWeight && wide_[i]->wideOperands.contains(step.kernel.operands[k].name))
                    rgba.insert(operand);
            }
        }
        return rgba;
    }

    /// Kernels that could be equal have the same set, so that they still share a shader.
    std::set<std::string>& shiftedOperands(const Plan::Step& step)
    {
        return shifted_[{step.kernel.name, step.kernel.count().number()}];
    }

    /// Adding a start to every read takes time, so only those operands get one that need it.
    void findShiftedOperands()
    {
        for (const Plan::Step& step : plan_.steps) {
            for (size_t i = 0; i < step.operands.size(); ++i) {
                if (textures_.placeOf(step.operands[i]).start > 0)
                    shiftedOperands(step).insert(step.kernel.operands[i].name);
            }
        }
    }

    /// `user` is blamed if no device has a texture so large.
    std::string describePlace(Binding binding, const std::string& user)
    {
        const int64_t layers =
            Texture(textures_.of(binding).format, plan_.countOf(binding), textureSize_, textureSize_).layers;
        if (layers > mostLayers && tooLarge_.insert(binding).second)
            refusals_.add(user, fmt::format("A variable that can't be split would need {} layers of a texture.",
                                            withThousands(layers)));
        const TexturePlace place = textures_.placeOf(binding);
        return fmt::format("[{}, {}]", place.texture, place.start);
    }

    void addPorts(std::string_view table, const std::vector<Plan::Port>& ports)
    {
        std::vector<std::string> rows;
        for (const Plan::Port& port : ports)
            rows.push_back(fmt::format(R"(place: {}, count: {}, type: "{}")",
                                       describePlace(port.binding, "the variable " + quote(port.name)),
                                       product(port.dims).number(), port.typeName()));
        program_.addTable(table, rows);
    }

    void addStep(const Plan::Step& step, const std::optional<FourWide>& wide)
    {
        const std::string node = placeOf(plan_.graph.node(step.node));
        if (step.operands.size() > mostTexturesInShader)
            refusals_.add(node, fmt::format("It reads {} textures, but a shader has at most {}.", step.operands.size(),
                                            mostTexturesInShader));
        std::vector<std::string> reads;
        for (size_t i = 0; i < step.operands.size(); ++i)
            reads.push_back(fmt::format("{}: {}", step.kernel.operands[i].name, describePlace(step.operands[i], node)));
        program_.addStep(plan_, step, fragmentShaderFor(step, wide, textures_, shiftedOperands(step)),
                         fmt::format("reads: {{ {} }}, writes: {}, count: {}", join(reads, ", "),
                                     describePlace(step.output, node), step.kernel.count().number()));
    }

    void addTextures()
    {
        std::vector<std::string> weights;
        for (Binding weight{true, 0}; weight.index < plan_.weights.size(); ++weight.index)
            weights.push_back(fmt::format("texture: {}, byte: {}, count: {}", textures_.placeOf(weight).texture,
                                          plan_.offsetOf(weight), plan_.countOf(weight)));
        program_.addTable("weights", weights);
        std::vector<std::string> textures;
        for (const Texture& texture : textures_.all())
            textures.push_back(describeTexture(texture));
        program_.addTable("textures", textures);
    }

    Plan& plan_;
    int64_t textureSize_;
    const Progress& progress_;
    /// For each step.
    std::vector<std::optional<FourWide>> wide_;
    Textures textures_;
    std::map<std::pair<std::string, int64_t>, std::set<std::string>> shifted_;
    gpu::ShaderProgram program_{"webgl", opening};
    std::set<Binding> tooLarge_;
    Refusals refusals_;
};

} // namespace

Backend webglBackend()
{
    // A shader can't read the texture that it draws to.
    const Machine machine{
        .canScatter = false, .inPlace = Machine::InPlace::Never, .alignment = elementBytes, .takesOpenSizes = false};
    const auto emit = [](Plan& plan, const ExportOptions& options, const Progress& progress) {
        return WebGlEmitter(plan, textureSizeOf(options), progress).emit();
    };
    return {.name = "webgl",
            .title = "WebGL",
            .machine = machine,
            .passes = std::bind_front(passesFor, machine),
            .emit = emit,
            .usesTextures = true};
}

} // namespace axiscope::code
