#include "core/workspace/playground.h"

#include "core/formats/axir/tokens.h"
#include "core/model/named_problems.h"
#include "core/workspace/workspace_model.h"

#include <cstdio>

namespace axiscope {
namespace {

/// The operator of each node of a valid text, in the sequence of their ids.
std::vector<axir::Token> operatorTokens(const std::string& text)
{
    std::vector<axir::Token> found;
    axir::Tokens tokens(text);
    for (int depth = 0; tokens.peek().kind != axir::Token::Kind::End;) {
        depth += (tokens.isAt("(") || tokens.isAt("[") ? 1 : 0) - (tokens.isAt(")") || tokens.isAt("]") ? 1 : 0);
        const bool assigns = depth == 0 && tokens.isAt("=");
        tokens.take();
        if (assigns && !tokens.isAt("[") && !tokens.isAt("base64"))
            found.push_back(tokens.peek());
    }
    return found;
}

/// One without a place concerns the end of the text.
TextFault faultOf(const Diagnostic& diagnostic, const std::string& text)
{
    TextFault fault{static_cast<size_t>(std::ranges::count(text, '\n')) + 1, 1,
                    diagnostic.cause() + " " + diagnostic.remedy()};
    std::sscanf(diagnostic.what(), "line %zu, column %zu", &fault.line, &fault.column);
    return fault;
}

} // namespace

std::span<const Experiment::Kind> Experiment::kinds()
{
    static constexpr auto all = std::to_array<Kind>({
        {"conv", "Convolution", "", true},
        {"deconv", "Deconvolution", "", true},
        {"max_pool", "Max pooling"},
        {"average_pool", "Average pooling"},
        {"im2col", "Image to columns"},
        {"pad", "Padding", "pads, border=reflect"},
        {"global_average_pool", "Global pooling", "order={order}"},
        {"transpose", "Transposition", "from={other}"},
        {"flatten", "Flattening", "axis=1"},
    });
    return all;
}

std::string Experiment::text() const
{
    const Kind& chosen = kinds()[kind];
    const char* order = isChannelsLast ? "NHWC" : "NCHW";
    std::string text = isChannelsLast ? fmt::format("input x: f32[N=1, H={}, W={}, C={}]\n", height, width, channels)
                                      : fmt::format("input x: f32[N=1, C={}, H={}, W={}]\n", channels, height, width);
    if (chosen.hasFilters)
        text += fmt::format("input w: f32[{}, KH={}, KW={}]\n",
                            chosen.op == "conv" ? fmt::format("O={}, I={}", filters, channels)
                                                : fmt::format("I={}, O={}", channels, filters),
                            kernel, kernel);
    if (chosen.op == "pad")
        text += fmt::format("const pads: i64[8] = [{0},  {0}]\n",
                            fmt::format(fmt::runtime(isChannelsLast ? "0, {0}, {0}, 0" : "0, 0, {0}, {0}"), padding));
    text += fmt::format("\noutput y = {}(x, ", chosen.op);
    if (!chosen.hasWindow())
        return text +
               fmt::format(fmt::runtime(chosen.arguments), fmt::arg("order", order),
                           fmt::arg("other", isChannelsLast ? "[0, 3, 1, 2]" : "[0, 2, 3, 1]")) +
               ") @ layer\n";
    return text + fmt::format("{0}order={1},\n  size=[{2}, {2}], stride=[{3}, {3}],\n  dilation=[{4}, {4}],\n"
                              "  before=[{5}, {5}], after=[{5}, {5}]) @ layer\n",
                              chosen.hasFilters ? "w, " : "", order, kernel, stride, dilation, padding);
}

CheckedText checkText(const std::string& text, const Dialects& dialects, const Progress& progress)
{
    try {
        CheckedText checked{modelOfText(text, progress)};
        const std::vector<axir::Token> places = operatorTokens(text);
        const auto analysis = analyse(checked.model, {}, dialects, progress);
        analysis->source.forEachNode([&](const Node& node) {
            const size_t index = static_cast<size_t>(node.id) - 1;
            if (node.problem && node.problem->kind != Problem::Kind::Blocked && index < places.size())
                checked.faults.push_back(
                    {places[index].line, places[index].column, causeOf(*analysis, node) + " " + node.problem->remedy});
        });
        return checked;
    } catch (const Diagnostic& diagnostic) {
        return {nullptr, {faultOf(diagnostic, text)}};
    }
}

} // namespace axiscope
