#include "core/formats/axir/axir.h"
// Plants one or two faults in the optimized form of a network, and compares that with the file.
// PLANT_IN lists other models, separated by colons, and PLANT_ROUNDS sets the number of trials for each.
#include "core/compare/comparison.h"
#include "core/edits/trial_change.h"
#include "core/ops/kernels/strided.h"
#include "core/ops/normalization.h"
#include "core/ops/pooling.h"
#include "core/ops/rearrange.h"
#include "core/ops/reshape.h"
#include "core/ops/unary.h"
#include "core/support/text.h"
#include "tests/support/fixtures.h"

#include <random>

using namespace axiscope;
using namespace axiscope::testing;
using compare::Cause;

namespace {

struct Plant {
    NodeId node;
    Cause cause;
    TrialChange trial;
};

void addWindowPlants(const Node& node, const PlacedWindow& placed, std::vector<Plant>& plants)
{
    Dims before;
    Dims after;
    for (const auto& axis : placed.resolved) {
        if (!axis || placed.transposed)
            return;
        before.push_back(axis->before);
        after.push_back(axis->after);
    }
    const auto plant = [&](Cause cause, const Attributes& changes) {
        TrialChange trial = TrialChange::of(node);
        trial.op =
            node.op.with({{"padding", std::string("explicit")}, {"before", before}, {"after", after}}).with(changes);
        plants.push_back({node.id, cause, trial});
    };
    const auto plus = [](Dims values, int64_t amount) {
        std::ranges::for_each(values, [&](int64_t& value) { value += amount; });
        return values;
    };
    const Window& window = placed.window;
    const Dims strides = window.each(&WindowAxis::stride);
    const Dims dilations = window.each(&WindowAxis::dilation);
    const auto* pool = node.op.as<ops::Pool>();
    if (std::ranges::min(window.each(&WindowAxis::size)) > 1) {
        plant(Cause::PaddingAmount, {{"before", plus(before, before[0] > 0 && std::ranges::min(before) > 0 ? -1 : 1)}});
        plant(Cause::Dilation, {{"dilation", plus(dilations, std::ranges::min(dilations) > 1 ? -1 : 1)}});
    }
    plant(Cause::Stride, {{"stride", plus(strides, std::ranges::min(strides) > 1 ? -1 : 1)}});
    if (std::ranges::min(after) > 0) {
        plant(Cause::PaddingSide, {{"before", plus(before, 1)}, {"after", plus(after, -1)}});
        if (pool != nullptr && pool->function == ops::PoolFunction::Average)
            plant(Cause::AverageDivisor,
                  {{"border", std::string(window.border == Border::Ignore ? "constant" : "ignore")}});
        else
            plant(Cause::PaddingValue,
                  {{"border", std::string(pool == nullptr && window.border != Border::Edge ? "edge" : "constant")}});
    }
    if (pool != nullptr)
        plant(Cause::Rounding, {{"rounding", std::string(window.rounding == Rounding::Floor ? "ceil" : "floor")}});
}

std::vector<Plant> possiblePlants(const Graph& graph)
{
    std::vector<Plant> plants;
    for (const NodeId id : graph.nodesOf()) {
        const Node& node = graph.node(id);
        const auto plant = [&](Cause cause, const std::function<void(TrialChange&)>& change) {
            plants.push_back({id, cause, TrialChange::of(node)});
            change(plants.back().trial);
        };
        if (const auto placed = windowOf(graph, node))
            addWindowPlants(node, *placed, plants);
        const Tensor* weights = graph.constant(node.input(1));
        if (weights != nullptr && node.op.signature().category == Category::Layer && weights->rank() > 1) {
            const auto axis = static_cast<size_t>(std::ranges::max_element(weights->dims()) - weights->dims().begin());
            Dims shifted = sequence(0, static_cast<size_t>(weights->dims()[axis]));
            std::ranges::rotate(shifted, shifted.begin() + 1);
            plant(Cause::Weights,
                  [&](TrialChange& trial) { trial.setConstant(1, kernels::take(*weights, axis, shifted)); });
        }
        if (const auto* unary = node.op.as<ops::Unary>();
            unary != nullptr && unary->function == ops::Unary::Function::LeakyRelu)
            plant(Cause::Attribute,
                  [&](TrialChange& trial) { trial.op = node.op.with({{"alpha", unary->alpha * 2}}); });
        if (node.op.is<ops::BatchNorm>() || node.op.is<ops::LayerNorm>())
            plant(Cause::Attribute, [&](TrialChange& trial) { trial.op = node.op.with({{"epsilon", 0.05}}); });
        if (node.op.name() == "relu" || node.op.name() == "sigmoid" || node.op.name() == "hard_swish")
            plant(Cause::Operator, [&](TrialChange& trial) { trial.op = ops::Unary{ops::Unary::Function::Elu, 1}; });
        const bool flattens =
            (node.op.is<ops::Flatten>() || node.op.is<ops::Reshape>()) && graph.info(node.output()).rank() == 2;
        if (flattens && graph.info(node.input(0)).rank() == 4)
            plant(Cause::AxisOrder,
                  [&](TrialChange& trial) { trial.operands[0].steps.push_back({ops::Transpose{{0, 2, 3, 1}}}); });
    }
    return plants;
}

/// As if the graph had been read from a file of the textual IR.
std::shared_ptr<const Analysis> asModel(const Graph& given)
{
    Model model{.format = axir::format(), .graph = given};
    given.forEachNode([&](Node node) {
        node.origin = {node.id};
        for (const VariableId id : node.outputs) {
            if (const Variable* output = given.find(id))
                model.graph.put(Variable{id, output->body, output->name, node.id});
        }
        model.graph.put(std::move(node));
    });
    return analyse(std::make_shared<const Model>(std::move(model)), {}, toolbox().dialects);
}

/// A fault that the outputs don't show, as a padding after which the values are never read, is none.
bool changesOutputs(const Analysis& planted, const NamedTensors& inputs, const std::vector<Tensor>& expected)
{
    try {
        return !differences(runGraph(planted.canonical, inputs), expected, 1e-2, 1e-3).empty();
    } catch (const Diagnostic&) {
        return true;
    }
}

struct Tally {
    int planted = 0;
    int right = 0;
    int falseAlarms = 0;
};

void plantIn(const Path& path, int rounds, std::mt19937& random, Tally& tally)
{
    const auto original = openFile(path);
    NamedTensors inputs;
    for (const auto& [id, value] : completeInputs(original->canonical, {}, 7))
        inputs[original->canonical.variable(id).name] = value;
    ShapeBindings bindings;
    for (const auto& [name, value] : inputs)
        bindings.inputs[name] = value.dims();
    const auto a = openFile(path, bindings);
    const std::vector<Tensor> expected = runGraph(a->canonical, inputs);
    const std::array forms{asModel(a->canonical), asModel(runPasses(a->canonical, toolbox().passes))};
    const auto compared = [&](const std::shared_ptr<const Analysis>& b) {
        return compare::compareModels(a, b, toolbox().dialects, {inputs});
    };
    tally.falseAlarms += compared(forms[1]).verdict == compare::Comparison::Verdict::Equivalent ? 0 : 1;

    for (int round = 0; round < rounds; ++round) {
        const Graph& graph = forms[round % 3 == 2 ? 0 : 1]->canonical;
        // Causes are drawn evenly, though most nodes allow only a few.
        std::map<Cause, std::vector<Plant>> byCause;
        for (Plant& plant : possiblePlants(graph))
            byCause[plant.cause].push_back(std::move(plant));
        std::vector<Plant> chosen;
        TrialChanges trials;
        for (int tries = 0; !byCause.empty() && tries < 20 && std::ssize(chosen) <= round % 2; ++tries) {
            const std::vector<Plant>& plants =
                std::next(byCause.begin(), static_cast<ptrdiff_t>(random() % byCause.size()))->second;
            const Plant& plant = plants[random() % plants.size()];
            if (!trials.contains(plant.node) &&
                changesOutputs(*asModel(withTrialChanges(graph, {{plant.node, plant.trial}})), inputs, expected)) {
                trials[plant.node] = plant.trial;
                chosen.push_back(plant);
            }
        }
        const compare::Comparison comparison = compared(asModel(withTrialChanges(graph, trials)));
        for (const Plant& plant : chosen) {
            const bool isFound = std::ranges::any_of(comparison.differences, [&](const compare::Difference& found) {
                // The transposition that is put before a flattening is a node of its own.
                const bool isAdded = plant.cause == Cause::AxisOrder && graph.find(found.nodeB) == nullptr;
                const bool isRepeat = std::ranges::count(found.repeats, plant.node) > 0;
                return (found.nodeB == plant.node || isRepeat || isAdded) && found.cause == plant.cause &&
                       found.isConfirmed;
            });
            ++tally.planted;
            tally.right += isFound ? 1 : 0;
            if (!isFound)
                qInfo("%s, round %d: missed %s at %s", path.c_str(), round, nameOf(plant.cause).data(),
                      labelOf(graph.node(plant.node)).c_str());
        }
        const auto excess = std::max<ptrdiff_t>(std::ssize(comparison.differences) - std::ssize(chosen), 0);
        tally.falseAlarms += static_cast<int>(excess);
        for (const compare::Difference& found : comparison.differences) {
            if (excess > 0 || std::ranges::none_of(chosen, [&](const Plant& plant) {
                    return plant.node == found.nodeB && plant.cause == found.cause;
                }))
                qInfo("%s, round %d, %zu planted: found %s: %s", path.c_str(), round, chosen.size(),
                      nameOf(found.cause).data(), found.explanation.c_str());
        }
    }
}

} // namespace

class PlantedFaultsTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void nodeAndCauseAreRight()
    {
        std::vector<std::string> models = split(qEnvironmentVariable("PLANT_IN").toStdString(), ':');
        if (qEnvironmentVariableIsEmpty("PLANT_IN")) {
            models.clear();
            for (const char* name : {"darknet-1/a.onnx", "inception-2/a.onnx", "mobilenet-1/a.onnx", "lenet/a.h5"})
                models.push_back(sourcePath("tests/data/pairs") / name);
        }
        const int rounds =
            qEnvironmentVariableIsEmpty("PLANT_ROUNDS") ? 18 : qEnvironmentVariableIntValue("PLANT_ROUNDS");
        std::mt19937 random(2024);
        Tally tally;
        for (const std::string& model : models)
            plantIn(model, rounds, random, tally);
        qInfo("%d of %d faults right, %d false alarms", tally.right, tally.planted, tally.falseAlarms);
        QVERIFY(tally.planted >= rounds);
        QVERIFY(tally.right * 100 >= tally.planted * 95);
        QCOMPARE(tally.falseAlarms, 0);
    }
};

QTEST_GUILESS_MAIN(PlantedFaultsTest)
#include "planted_faults_test.moc"
