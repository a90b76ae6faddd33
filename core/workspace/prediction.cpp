#include "core/workspace/prediction.h"

#include "core/support/text.h"

#include <charconv>
#include <cmath>

namespace axiscope {
namespace {

bool isDigitAt(std::string_view text, size_t place)
{
    return place < text.size() && text[place] >= '0' && text[place] <= '9';
}

bool isLetterAt(std::string_view text, size_t place)
{
    return place < text.size() &&
           ((text[place] >= 'a' && text[place] <= 'z') || static_cast<unsigned char>(text[place]) >= 0x80);
}

std::string withAllReplaced(std::string text, std::string_view part, std::string_view by)
{
    for (size_t place = 0; (place = text.find(part, place)) != std::string::npos; place += by.size())
        text.replace(place, part.size(), by);
    return text;
}

/// Its numbers, each in one spelling, its words, and the signs that are no separators.
std::vector<std::string> termsOf(const std::string& answer)
{
    std::string text = lowercase(answer);
    for (const auto& [part, by] : {std::pair("×", " "), {"−", "-"}, {"minus ", "-"}, {"∞", "inf"}, {"infinity", "inf"}})
        text = withAllReplaced(text, part, by);
    std::vector<std::string> terms;
    for (size_t place = 0; place < text.size();) {
        const size_t start = place;
        const size_t digits = text[start] == '-' ? start + 1 : start;
        const bool isNumber = isDigitAt(text, digits) || (text[digits] == '.' && isDigitAt(text, digits + 1));
        double number = 0;
        if (const auto read = std::from_chars(&text[start], text.data() + text.size(), number);
            isNumber && read.ec == std::errc()) {
            place = static_cast<size_t>(read.ptr - text.data());
            terms.push_back(spellReal(number + 0.0));
            continue;
        }
        for (++place; isLetterAt(text, start) && isLetterAt(text, place);)
            ++place;
        const std::string term = text.substr(start, place - start);
        if (!isOneOf(term, {" ", "\t", ",", ";", ":", ".", "=", "*", "(", ")", "[", "]", "x", "by", "and"}))
            terms.push_back(term);
    }
    return terms;
}

/// The node that gives what the note asks about: the part that the note names, or else the file's whole node.
std::pair<const Node*, ModelSnapshot> subjectOf(const Note& note, const ModelSnapshot& snapshot, NodeId origin)
{
    const Node* whole = snapshot.analysis().source.find(origin);
    const Node* part = nullptr;
    snapshot.graph().forEachNode([&](const Node& node) {
        if (note.state && node.op.name() == note.state->view.part && !node.origin.empty() &&
            node.origin.front() == origin)
            part = &node;
    });
    if (part != nullptr || whole == nullptr)
        return {part, snapshot};
    if (snapshot.graph().find(origin) == whole)
        return {whole, snapshot};
    return {whole, ModelSnapshot(std::make_shared<const Analysis>(snapshot.analysis()))};
}

/// The extents alone, and after their axes' names.
void addSpellings(std::vector<std::string>& answers, std::span<const Extent> extents,
                  std::span<const std::string> names)
{
    if (!std::ranges::all_of(extents, &Extent::isKnown))
        return;
    answers.push_back(join(extents, " × ", [](const Extent& extent) { return extent.toString(); }));
    if (names.size() == extents.size())
        answers.push_back(
            join(sequence(0, names.size()), ", ", [&](size_t i) { return names[i] + " " + extents[i].toString(); }));
}

} // namespace

std::vector<std::string> expectedAnswers(const Note& note, const ModelSnapshot& snapshot, NodeId origin)
{
    if (!note.expected.empty())
        return split(note.expected, '\n');
    const auto [node, shown] = subjectOf(note, snapshot, origin);
    if (!note.hidesShape || node == nullptr || node->output() == VariableId::None)
        return {};
    std::vector<std::string> answers;
    if (const auto window = shown.windowOf(*node); window && window->kind != WindowKind::Columns)
        addSpellings(answers, window->output, window->names);
    const Shape shape = shown.graph().info(node->output()).shape.value_or(Shape());
    std::vector<std::string> names = shown.axes().of(node->output()).names();
    names.resize(shape.size());
    // Leading axes of one cell, such as the batch, may be left out.
    for (size_t first = 0; first < shape.size() && (first == 0 || shape[first - 1] == 1); ++first)
        addSpellings(answers, std::span(shape).subspan(first), std::span(names).subspan(first));
    return answers;
}

bool isRightAnswer(const std::string& typed, const std::vector<std::string>& expected)
{
    return std::ranges::any_of(expected, [&](const std::string& answer) {
        const std::vector<std::string> terms = termsOf(answer);
        const auto number = terms.size() == 1 ? parseReal(terms.front()) : std::nullopt;
        if (terms.empty() || termsOf(typed) == terms)
            return !terms.empty();
        // In a single number, a comma marks the thousands or the decimals.
        return number && (std::abs(*number) < 1e15 && *number == std::trunc(*number)
                              ? trimmed(typed) == withThousands(static_cast<int64_t>(*number))
                              : termsOf(withAllReplaced(typed, ",", ".")) == terms);
    });
}

} // namespace axiscope
