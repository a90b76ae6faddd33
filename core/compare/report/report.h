#pragma once

#include "core/compare/comparison.h"

// A comparison in writing.
namespace axiscope::compare {

std::string textReport(const Comparison& comparison);
/// `notices` are about the files that were written.
std::string jsonReport(const Comparison& comparison, const std::vector<std::string>& notices = {});
/// The two models' graphs, which only the application can draw.
struct ReportedGraphs {
    std::string html;
    /// The one script that the page may run, as a source of its Content-Security-Policy.
    std::string scriptSource = "'none'";
};
/// One page that needs no other file.
std::string htmlReport(const Comparison& comparison, const ReportedGraphs& graphs = {});

/// What became of a request to save the repaired B at `path`.
std::string describeSaving(const Comparison& comparison, const Path& path);
/// "padding-side", or "operator (a guess)".
std::string describeCause(const Difference& difference);
/// For a heading: "Padding on the other side", or "Another operation (a guess)".
std::string headingOf(const Difference& difference);
/// For each model whose file records it: "In A, that is the module stem.0, at net.py, line 12: x = self.stem(x)".
std::vector<std::string> describeCode(const Comparison& comparison, const Difference& difference);
/// "image = input, as axes 0, 3, 1, 2"
std::string describePair(const NamePair& pair);
/// "off by 3.1e-07 (tolerance 0.0001)"
std::string describeError(const OutputCheck& output);

} // namespace axiscope::compare
