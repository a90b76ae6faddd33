#include "core/reference/operator_reference.h"

#include "core/composites/catalogue.h"
#include "core/support/text.h"

namespace axiscope {

std::string operatorReference(const Dialects& dialects)
{
    std::string text = "# Operators\n\n`axiscope operators` writes this page.\n";
    for (const Dialect& dialect : dialects) {
        std::map<char, std::vector<std::string>> byInitial;
        size_t count = 0;
        for (const auto& entry : dialect.lowerings) {
            // An entry for a whole domain only says why its operators don't run.
            if (entry.first.ends_with(':'))
                continue;
            byInitial[entry.first.front()].push_back(entry.first);
            ++count;
        }
        text += fmt::format("\n## {}\n\nThese {} operators get shapes and orders, and run. Any other is drawn and "
                            "inspected, but not run.\n\n| | Operators |\n|-|-|\n",
                            dialect.title, count);
        for (const auto& [initial, names] : byInitial)
            text += fmt::format("| {} | {} |\n", initial, join(names, ", "));
    }
    text += "\n## Canonical\n\nAn input with `?` is optional, and one with `...` repeats. Attributes are shown with "
            "their defaults.\n\n"
            "| Operator | Inputs | Attributes |\n|-|-|-|\n";
    std::vector<Operator> operators = composites::catalogue();
    std::ranges::sort(operators, {}, &Operator::name);
    const auto spell = [](const Attribute& attribute) {
        return fmt::format("`{}={}`", attribute.name, displayAttribute(attribute.value));
    };
    for (const Operator& op : operators)
        text += fmt::format("| `{}` | {} | {} |\n", op.name(), join(split(op.signature().inputs, ' '), ", "),
                            join(op.attributes(), " ", spell));
    return text;
}

} // namespace axiscope
