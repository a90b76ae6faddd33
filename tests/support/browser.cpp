#include "tests/support/browser.h"

#include <QJsonArray>
#include <QJsonDocument>
#include <QJsonObject>
#include <QProcess>

#include <cstdlib>

namespace axiscope::testing {
namespace {

QJsonArray spelled(const Tensor& tensor)
{
    QJsonArray values;
    for (const double value : tensor.reals())
        values.append(QString::number(value, 'g', 17).replace("inf", "Infinity"));
    return values;
}

QJsonObject spelledRound(const Browser::Round& round)
{
    QJsonObject sizes;
    for (const auto& [name, size] : round.sizes)
        sizes[name.c_str()] = static_cast<qint64>(size);
    QJsonArray inputs;
    for (const Tensor& input : round.inputs)
        inputs.append(spelled(input));
    return {{"sizes", sizes}, {"inputs", inputs}};
}

Tensor tensorOf(const QJsonObject& output)
{
    Dims dims;
    for (const QJsonValue extent : output["shape"].toArray())
        dims.push_back(extent.toInteger());
    std::vector<double> values;
    for (const QJsonValue value : output["values"].toArray())
        values.push_back(std::strtod(qPrintable(value.toString()), nullptr));
    if (std::ssize(values) != elementCount(dims))
        fail("An output of the shape {} has {} values.", toString(dims), values.size());
    return tensorOfArray(output["arrayClass"].toString().toStdString(), dims, values);
}

} // namespace

size_t Browser::add(const Path& folder, const std::vector<Tensor>& inputs, const std::string& script)
{
    jobs_.push_back({folder, {{{}, inputs}}, script, {}});
    return jobs_.size() - 1;
}

size_t Browser::addRounds(const Path& folder, const std::string& backend, const std::vector<Round>& rounds)
{
    jobs_.push_back({folder, rounds, {}, backend});
    return jobs_.size() - 1;
}

std::vector<Browser::Result> Browser::run() const
{
    QJsonArray jobs;
    for (const Job& job : jobs_) {
        QJsonArray rounds;
        std::ranges::transform(job.rounds, std::back_inserter(rounds), spelledRound);
        jobs.append(QJsonObject{{"folder", job.folder.filename().c_str()},
                                {"rounds", rounds},
                                {"script", job.script.c_str()},
                                {"backend", job.backend.c_str()}});
    }
    const Path root = scratch_.write("jobs.json", QJsonDocument(jobs).toJson().toStdString()).parent_path();

    QProcess node;
    node.start("node",
               {sourcePath("tests/support/in_browser.mjs").c_str(), root.c_str(), isIsolated_ ? "isolated" : "plain"});
    if (!node.waitForFinished(500'000) || node.exitCode() != 0) {
        node.terminate();
        node.waitForFinished();
        fail("Chromium did not run the models; this test needs it and node. {}",
             node.readAllStandardError().right(2000).toStdString());
    }

    std::vector<Result> results;
    const QByteArray text = QByteArray::fromStdString(InputFile(root / "results.json").readAll());
    for (const QJsonValue entry : QJsonDocument::fromJson(text).array()) {
        Result& result = results.emplace_back();
        for (const QJsonValue output : entry["outputs"].toArray())
            result.outputs.push_back(tensorOf(output.toObject()));
        result.answer = entry["answer"].toString().toStdString();
        result.error = entry["error"].toString().toStdString();
    }
    return results;
}

} // namespace axiscope::testing
