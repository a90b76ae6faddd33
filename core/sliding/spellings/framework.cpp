#include "core/sliding/spellings/framework.h"

#include "core/support/text.h"

namespace axiscope::spelling {

std::string Statements::let(const std::string& name, std::string expression)
{
    const auto uses =
        std::ranges::count_if(statements_, [&](const auto& statement) { return statement.first.starts_with(name); });
    return statements_.emplace_back(uses == 0 ? name : name + std::to_string(uses + 1), std::move(expression)).first;
}

std::string Statements::text() const
{
    return join(statements_, "\n", [&](const auto& statement) {
        return (&statement == &statements_.back() ? "y" : statement.first) + " = " + statement.second + terminator_;
    });
}

bool staysWithinInput(const Padding& padding, const Shape& shape)
{
    return std::ranges::none_of(sequence(0, shape.size()), [&](size_t axis) {
        const int64_t reach =
            std::max(padding.before[axis], padding.after[axis]) + (padding.border == Border::Reflect ? 1 : 0);
        return padding.border > Border::Edge && shape[axis].isNumber() &&
               reach > std::max<int64_t>(shape[axis].number(), 1);
    });
}

std::optional<PaddingRule> forwardRuleOf(const PlacedWindow& placed)
{
    for (const PaddingRule rule : {placed.window.rule, PaddingRule::Valid, PaddingRule::SameUpper}) {
        const auto fits = [&](const std::optional<ResolvedAxis>& axis) {
            if (!axis || (rule == PaddingRule::Valid && axis->input < axis->span()))
                return false;
            const ResolvedAxis forward = Window{{*axis}, rule}.resolve(0, axis->input);
            return forward.before == axis->before && forward.output == axis->output;
        };
        if ((rule == PaddingRule::Valid || rule == PaddingRule::SameUpper) &&
            std::ranges::all_of(placed.resolved, fits))
            return rule;
    }
    return std::nullopt;
}

std::string listOf(const Dims& numbers)
{
    return "[" + join(numbers, ", ") + "]";
}

std::string pairsOf(const Dims& before, const Dims& after)
{
    return "[" +
           join(sequence(0, before.size()), ", ",
                [&](size_t i) { return fmt::format("({}, {})", before[i], after[i]); }) +
           "]";
}

Dims withLeading(const Dims& spatial, int64_t other, bool channelsLast)
{
    Dims all = spatial;
    all.insert(channelsLast ? all.end() : all.begin(), other);
    all.insert(all.begin(), other);
    return all;
}

std::string realOf(double number)
{
    const std::string text = displayReal(number);
    return text.find_first_of(".ein") == std::string::npos ? text + ".0" : text;
}

std::string arguments(std::vector<std::string> pieces)
{
    std::erase(pieces, "");
    return join(pieces, ", ");
}

} // namespace axiscope::spelling
