#include "tests/support/fuzz_targets.h"

#include "core/diagram/diagram.h"
#include "core/formats/arrays/tensor_files.h"
#include "core/formats/open.h"
#include "core/ir/verifier.h"
#include "core/model/findings/findings.h"
#include "core/support/archive.h"
#include "core/support/text.h"
#include "core/workspace/work_state.h"
#include "core/workspace/workspace_model.h"

#include <nlohmann/json.hpp>

#include <fstream>

namespace axiscope::fuzz {
namespace {

/// A valid model may need any amount of time and memory to run, so only small ones are run.
constexpr int64_t mostElements = 30'000;

const Toolbox& tools()
{
    static const Toolbox standard = Toolbox::standard();
    return standard;
}

std::string refusalOf(const std::function<void()>& work)
{
    try {
        work();
        return {};
    } catch (const Diagnostic& diagnostic) {
        return fmt::format("{}\n", diagnostic.what());
    }
}

void put(const Path& path, std::string_view bytes)
{
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path, std::ios::binary) << bytes;
}

bool isSmall(const Graph& graph)
{
    bool small = true;
    graph.forEachVariable([&](const Variable& variable) {
        int64_t count = 1;
        for (const Extent& extent : variable.info.shape.value_or(Shape())) {
            const int64_t length = extent.isNumber() ? extent.number() : 8;
            count = std::min(count * std::clamp<int64_t>(length, 1, mostElements), mostElements);
        }
        small = small && count < mostElements;
    });
    return small;
}

/// Holds each inferred shape against the actual one, until the file's declarations or an empty tensor mislead
/// inference.
void runChecked(const Graph& graph, const Progress& progress)
{
    const Values inputs = completeInputs(graph, {});
    SymbolValues symbols;
    bool isMisled = false;
    for (const auto& [id, values] : inputs) {
        for (size_t axis = 0; axis < graph.info(id).rank().value_or(0); ++axis) {
            const Extent& extent = graph.info(id).shape.value()[axis];
            if (const auto name = extent.symbolName())
                symbols[*name] = values.dims()[axis];
            isMisled = isMisled || (extent.isKnown() && !extent.isNumber() && !extent.symbolName());
        }
    }
    const auto fits = [&](const Extent& extent, int64_t actual) {
        return !extent.substituted(symbols).differsFrom(actual);
    };
    const auto observe = [&](VariableId id, const Tensor& values) {
        const Variable& variable = graph.variable(id);
        isMisled = isMisled || (values.count() == 0 && !symbols.empty());
        if (isMisled || !variable.info.shape || std::ranges::equal(*variable.info.shape, values.dims(), fits))
            return;
        isMisled = true;
        if (!variable.declared)
            throw std::logic_error(fmt::format("The shape {} was inferred for {}, but it is {}.",
                                               toString(*variable.info.shape), quote(variable.name),
                                               toString(values.dims())));
    };
    Interpreter(graph, progress, observe).run(inputs);
}

void draw(const ModelSnapshot& snapshot, const Progress& progress)
{
    const auto scopes = std::make_shared<const Scopes>(snapshot, progress);
    for (const BodyId body : allBodies(snapshot.graph()))
        diagramOf(snapshot, std::make_shared<const Outline>(snapshot, scopes, body, progress), {}, progress);
    snapshot.totalCost();
}

std::string useAnalysis(const std::shared_ptr<const Analysis>& analysis, const Path& folder, const Effort& effort)
{
    const Graph& graph = analysis->canonical;
    if (const std::vector<std::string> faults = verify(graph); !faults.empty())
        throw std::logic_error(faults.front());
    draw(ModelSnapshot(analysis), effort.progress);
    std::string errors;
    for (const Finding& finding : analysis->findings)
        errors += finding.rank == Finding::Rank::Error ? finding.message + "\n" : "";
    if (!isSmall(graph))
        return errors;
    for (const Finding& finding : scanWeights(*analysis, effort.progress))
        errors += finding.message + "\n";
    errors += refusalOf([&] { runChecked(graph, effort.progress); });
    if (!effort.optimizesAndSaves)
        return errors;
    errors += refusalOf([&] { runPasses(graph, tools().passes, effort.progress); });
    if (const Model& model = *analysis->model; model.save)
        errors += refusalOf(
            [&] { model.save(analysis->source, folder / "saved" += model.path.extension(), effort.progress); });
    return errors;
}

std::string useModel(const Path& path, const Effort& effort)
{
    const auto model = openModel(path, tools().formats, {}, effort.progress);
    return useAnalysis(analyse(model, {}, tools().dialects, effort.progress), path.parent_path(), effort);
}

/// Packs the index of a trace with zeros for the small arrays that it names.
std::string useTrace(const Path& index, const Effort& effort)
{
    const std::string text = InputFile(index).readAll();
    const Path path = index.parent_path() / "model.chainer";
    ArchiveWriter archive(path, ArchiveWriter::Kind::StoredZip);
    archive.add(index.filename().string(), text);
    const nlohmann::json parsed = nlohmann::json::parse(text, nullptr, false);
    refusalOf([&] {
        try {
            for (const nlohmann::json& variable : parsed.at("variables")) {
                const auto type = parseElementType(variable.at("type").get<std::string>());
                const nlohmann::json& shape = variable.at("shape");
                const bool isWhole = std::ranges::all_of(shape, &nlohmann::json::is_number_integer);
                const int64_t count = isWhole ? elementCount(shape.get<Dims>()) : 0;
                if (variable.contains("data") && type && count < mostElements)
                    archive.add(variable.at("data"), std::string(static_cast<size_t>(count * bitsOf(*type) / 8), '\0'));
            }
        } catch (const nlohmann::json::exception& error) {
            fail("{}", error.what());
        }
    });
    archive.commit();
    return useModel(path, effort);
}

/// Packs `entries`, with zeros in the first sixteen entries whose names are `storage` and a number.
void packWithZeros(const Path& path, const std::map<std::string, std::string>& entries, std::string_view storage)
{
    ArchiveWriter archive(path, ArchiveWriter::Kind::StoredZip);
    for (const auto& [name, bytes] : entries)
        archive.add(name, bytes);
    for (int i = 0; i < 16; ++i)
        archive.add(fmt::format("{}{}", storage, i), std::string(2048, '\0'));
    archive.commit();
}

std::string contentsBeside(const Path& file, const char* name)
{
    const Path path = file.parent_path() / name;
    return exists(path) ? InputFile(path).readAll() : R"({"config": {}})";
}

std::string useProgram(const Path& graph, const Effort& effort)
{
    const Path path = graph.parent_path() / "model.pt2";
    packWithZeros(path,
                  {{"m/archive_format", "pt2"},
                   {"m/models/m.json", InputFile(graph).readAll()},
                   {"m/data/weights/m_weights_config.json", contentsBeside(graph, "weights.json")},
                   {"m/data/constants/m_constants_config.json", R"({"config": {}})"}},
                  "m/data/weights/weight_");
    return useModel(path, effort);
}

/// Packs the pickle as the weights of a program, as PyTorch 2.6 does.
std::string usePickle(const Path& pickle, const Effort& effort)
{
    const Path path = pickle.parent_path() / "model.pt2";
    packWithZeros(path, {{"archive/data.pkl", InputFile(pickle).readAll()}}, "archive/data/");
    packWithZeros(path,
                  {{"serialized_exported_program.json", contentsBeside(pickle, "model.json")},
                   {"serialized_state_dict.pt", InputFile(path).readAll()},
                   {"serialized_constants.pt", ""}},
                  "unused/");
    return useModel(path, effort);
}

std::string useTensors(const Path& path, const Effort& /*effort*/)
{
    for (const auto& [name, tensor] : readTensors(path)) {
        if (tensor.count() >= mostElements)
            continue;
        writeNpy(path, tensor);
        if (tensor.type() != ElementType::BFloat16 && readTensor(path) != tensor)
            throw std::logic_error("A tensor changed when it was written and read.");
    }
    return {};
}

std::string useWorkspace(const Path& path, const Effort& effort)
{
    const Path folder = path.parent_path();
    Workspace workspace = readWorkspace(path, folder);
    writeWorkspace(workspace, folder / "saved.axiscope", folder);
    // A made-up path might name any file of this computer.
    workspace.model = folder / "model.axir";
    workspace.reading.weights.clear();
    const auto model = openModelOf(workspace, path, tools(), effort.progress);
    const WorkState& state = workspace.firstState();
    const auto analysis = withEdits(analyse(model, workspace.shapes, tools().dialects, effort.progress),
                                    editsOf(model->graph, state.edits), tools().dialects, effort.progress);
    if (isSmall(analysis->canonical)) {
        const History history =
            recordPasses(analysis->source, pipelineOf(*model, state, tools()).passes(), effort.progress);
        cursorOf(history, state.step);
    }
    return useAnalysis(analysis, folder, effort);
}

} // namespace

const Target& targetNamed(std::string_view name)
{
    using enum Syntax;
    const std::string index = "variables/variables.index";
    const std::string data = "variables/variables.data-00000-of-00001";
    static const std::vector<Target> targets{
        {"axir", {{"model.axir", Text}}, useModel},
        {"onnx", {{"model.onnx", Onnx}}, useModel},
        {"tensorflow", {{"model.pb", TensorFlow}, {index, Unchanged}, {data, Unchanged}}, useModel},
        {"checkpoint", {{"saved_model.pb", Unchanged}, {index, Bytes}, {data, Bytes}}, useModel},
        {"keras", {{"model.json", Json}, {"model.weights.h5", Unchanged}}, useModel},
        {"nnef", {{"graph.nnef", Text}, {"w.dat", Bytes}, {"graph.quant", Text}}, useModel},
        {"tflite", {{"model.tflite", Bytes}}, useModel},
        {"chainer", {{"axiscope_chainer.json", Json}}, useTrace},
        {"torch", {{"model.json", Json}, {"weights.json", Json}}, useProgram},
        {"pickle", {{"data.pkl", Bytes}, {"model.json", Unchanged}}, usePickle},
        {"npy", {{"tensor.npy", Bytes}}, useTensors},
        {"workspace", {{"work.axiscope", Json}, {"model.axir", Unchanged}}, useWorkspace},
    };
    const auto found = std::ranges::find(targets, name, &Target::name);
    if (found == targets.end())
        fail("There is no target {}, only {}.", quote(name), join(targets, ", ", std::mem_fn(&Target::name)));
    return *found;
}

std::vector<std::string> filesIn(std::string_view input, const Target& target)
{
    std::vector<std::string> files;
    for (size_t end = 0; files.size() + 1 < target.files.size() && (end = input.find(fileSeparator)) < input.size();) {
        files.emplace_back(input.substr(0, end));
        input.remove_prefix(end + fileSeparator.size());
    }
    files.emplace_back(input);
    return files;
}

std::string tryInput(const Target& target, std::string_view input, const Path& folder, const Effort& effort)
{
    std::filesystem::remove_all(folder);
    const std::vector<std::string> files = filesIn(input, target);
    for (size_t i = 0; i < files.size(); ++i)
        put(folder / target.files[i].name, files[i]);
    std::string errors;
    const std::string refusal = refusalOf([&] { errors = target.use(folder / target.files.front().name, effort); });
    return errors + refusal;
}

} // namespace axiscope::fuzz
