#include "tests/support/backend_cases.h"

#include "core/backends/plan/size_inference.h"
#include "core/run/input_space.h"
#include "core/support/text.h"
#include "tests/support/case_files.h"

#include <QRegularExpression>

#include <cstdlib>

namespace axiscope::testing {
namespace {

QString inOrder(QString text, const QString& order, const QString& filter)
{
    const QRegularExpression shape("<([^>]*)>");
    while (text.contains(shape)) {
        const QRegularExpressionMatch match = shape.match(text);
        QStringList extents;
        for (const QString& axis : (match.captured(1).startsWith("O=") ? filter : order).split(", "))
            extents.append(QRegularExpression("\\b" + axis + "=(\\d+)").match(match.captured(1)).captured(1));
        text.replace(match.capturedStart(), match.capturedLength(), "[" + extents.join(", ") + "]");
    }
    return text.replace("ORDER", "order=[" + order + "]").replace("FILTER", "filter_order=[" + filter + "]");
}

BackendCase parseCase(const QString& name, const QString& text)
{
    const QRegularExpression feed(R"(feed (\w+) = \[([^\]]*)\])");
    BackendCase parsed{name.toStdString(), graphOf(spelledOut(QString(text).remove(feed)).toStdString()), {}};
    parsed.graph.forEachNode([&](const Node& node) {
        if (node.problem)
            fail("In the case {}, {}: {}", quote(parsed.name), placeOf(node), node.problem->cause);
    });
    for (const QRegularExpressionMatch& match : feed.globalMatch(text)) {
        std::vector<double> values;
        for (const std::string& value : split(match.captured(2).toStdString(), ','))
            values.push_back(std::strtod(value.c_str(), nullptr));
        const Variable& input = variableNamed(parsed.graph, match.captured(1).toStdString());
        parsed.feeds[input.name] = Tensor::of(input.info.dims().value(), values).cast(input.info.type);
    }
    // Invented inputs follow the graph, such as a quantizer's range, so they are fixed before it changes.
    for (const auto& [input, values] : completeInputs(parsed.graph, parsed.feeds))
        parsed.feeds[parsed.graph.variable(input).name] = values;
    return parsed;
}

} // namespace

std::vector<Tensor> BackendCase::inputs() const
{
    const Values values = completeInputs(graph, feeds);
    std::vector<Tensor> tensors;
    for (const VariableId input : graph.body().inputs)
        tensors.push_back(values.at(input));
    return tensors;
}

std::vector<BackendCase> backendCases(const std::vector<std::string>& files)
{
    const std::vector<std::pair<QString, QString>> orders{{"N, C, H, W", "O, I, KH, KW"},
                                                          {"N, H, W, C", "KH, KW, I, O"},
                                                          {"W, H, N, C", "O, KW, KH, I"},
                                                          {"C, H, W, N", "I, KH, KW, O"}};
    std::vector<BackendCase> cases;
    for (const std::string& file : files) {
        for (const QString& text : casesIn(sourcePath("tests/data/backends/" + file))) {
            const QString name = text.section('\n', 0, 0);
            const QString body = text.section('\n', 1);
            if (!body.contains("ORDER")) {
                cases.push_back(parseCase(name, body));
                continue;
            }
            for (const auto& [order, filter] : orders)
                cases.push_back(parseCase(name + " in " + QString(order).remove(", "), inOrder(body, order, filter)));
        }
    }
    return cases;
}

std::vector<OpenCase> openCases()
{
    const QRegularExpression sizesLine("\nsizes (.*)");
    std::vector<OpenCase> cases;
    for (const QString& text : casesIn(sourcePath("tests/data/backends/open.txt"))) {
        const QString body = QString(text).remove(sizesLine).section('\n', 1);
        OpenCase& added = cases.emplace_back(
            OpenCase{text.section('\n', 0, 0).toStdString(), graphOf(spelledOut(body).toStdString())});
        for (const QString& choice : sizesLine.match(text).captured(1).split(", ")) {
            Browser::Round& round = added.rounds.emplace_back();
            for (const QString& size : choice.split(' '))
                round.sizes[size.section('=', 0, 0).toStdString()] = size.section('=', 1).toInt();
            NamedTensors feeds;
            for (const VariableId id : added.graph.body().inputs) {
                const Variable& input = added.graph.variable(id);
                const Dims dims = InputSpace::dimsOf({.shape = input.info.shape.value()}, round.sizes);
                round.inputs.push_back(feeds[input.name] = randomTensor(input.info.type, dims, feeds.size()));
            }
            std::ranges::copy(runGraph(added.graph, feeds), std::back_inserter(added.expected));
        }
    }
    return cases;
}

OpenCase opened(const BackendCase& sample)
{
    OpenCase result{sample.name, sample.graph, {{{}, sample.inputs()}}, runGraph(sample.graph, sample.feeds)};
    for (const VariableId id : sample.graph.body().inputs) {
        Variable input = sample.graph.variable(id);
        for (Extent& extent : input.info.shape.value()) {
            const std::string name = fmt::format("s{}", extent.number());
            result.rounds[0].sizes[name] = extent.number();
            extent = Extent::symbol(name);
        }
        input.declared = nullptr;
        result.graph.put(input);
    }
    result.graph = code::withInferredSizes(result.graph);
    return result;
}

Graph randomNetwork(std::mt19937& random, size_t layers)
{
    std::string text = fmt::format("input v0: f32[{}, 8]\nconst zero: f32[] = [0]\n", 3 + random() % 40);
    Dims widths{8};
    for (size_t i = 1; i <= layers; ++i) {
        const size_t last = i - 1;
        const size_t other = last - random() % std::min<size_t>(i, 6);
        widths.push_back(widths[last]);
        if (const auto choice = random() % 9; choice < 2 && widths[last] + widths[other] < 60) {
            widths[i] += widths[other];
            text += fmt::format("v{} = concat(v{}, v{}, axis=1)\n", i, last, other);
        } else if (choice == 2 || choice == 3) {
            text += widths[other] == widths[last] ? fmt::format("v{} = add(v{}, v{})\n", i, last, other)
                                                  : fmt::format("v{} = softmax(v{})\n", i, last);
        } else if (choice == 4) {
            text += fmt::format("output m{0} = greater(v{1}, zero)\nv{0} = select(m{0}, v{1}, zero)\n", i, last);
        } else {
            widths[i] = static_cast<int64_t>(4 * (1 + random() % 8) - (random() % 4 == 0 ? 1 : 0));
            text += fmt::format("weights w{0}: [{1}, {2}]\np{0} = matmul(v{3}, w{0})\nv{0} = tanh(p{0})\n", i,
                                widths[last], widths[i], last);
        }
    }
    return graphOf(spelledOut(QString::fromStdString(text + fmt::format("output v{}", layers))).toStdString());
}

std::string clashesIn(const code::Plan& plan)
{
    for (size_t i = 0; i < plan.buffers.size(); ++i) {
        const code::Buffer& a = plan.buffers[i];
        if (a.offset % plan.machine.alignment != 0 || a.offset + a.bytes() > plan.arenaBytes)
            return fmt::format("{} is misplaced", i);
        for (size_t j = 0; j < i; ++j) {
            const code::Buffer& b = plan.buffers[j];
            if (a.overwrites != j && a.from <= b.until && b.from <= a.until && a.offset < b.offset + b.bytes() &&
                b.offset < a.offset + a.bytes())
                return fmt::format("{} overlaps {}", i, j);
        }
    }
    return {};
}

} // namespace axiscope::testing
