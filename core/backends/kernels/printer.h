#pragma once

#include "core/backends/kernels/routines.h"

#include <array>
#include <map>

namespace axiscope::code {

/// How one language spells kernels. It is a value: a backend changes its copy to say how arrays are reached, or to
/// print formulas on vectors. Patterns are fmt's, with numbered fields.
struct Language {
    /// The name of each `Type`.
    std::array<std::string, 3> types;
    /// Declares a constant, from the type {0}, the name {1} and the value {2}.
    std::string constant;
    std::string variable;
    /// Declares a parameter, from the type {0} and the name {1}.
    std::string parameter;
    /// Begins a function, from the type {0}, the name {1} and the parameters {2}, without the brace.
    std::string function;
    /// Spells a finite real, from its sign and digits {0}. They have a point or an exponent unless `marksReals` is off.
    std::string real = "{0}";
    bool marksReals = true;
    /// Spells a size, from its place {0} among those of `Printer::takeSizes`.
    std::string size = "size{0}";
    std::string infinity;
    std::string notANumber;
    /// For the functions, and for the operators that aren't as in C. "min.integer" is tried before "min", and so is
    /// "min.number" if the last operand is a real literal other than NaN. A function that is missing is printed as a
    /// routine, from its definition in the kernels' language.
    std::map<std::string, std::string> spellings;
    /// Source to put ahead of any code whose spelling contains the key, such as "quotient(".
    std::map<std::string, std::string> helpers;
    /// Spells a load from an array. The default is `name[offset]`.
    std::function<std::string(const std::string& array, Type type, const std::string& offset)> load;
    /// Spells a store into an array. The default is `name[offset] = value;`.
    std::function<std::string(const std::string& array, const std::string& offset, const std::string& value)> store;
    std::string indent = "  ";
    /// Set where a real is a vector of four: routines are printed in this language, and applied to each of the four.
    std::shared_ptr<const Language> scalar;
};

/// Prints kernels in a `Language`, as whole lines indented by `depth`. It remembers which routines those lines call.
class Printer {
public:
    explicit Printer(Language language) : language_(std::move(language)) {}
    Language& language() { return language_; }

    std::string expression(const Expression& expression);
    std::string statements(const Block& block, size_t depth);
    /// The statements, and a `return` of the result.
    std::string returning(const Formula& formula, size_t depth);
    /// For a processor: the loops over the whole output, which store each element.
    std::string loops(const Kernel& kernel, size_t depth = 1);
    /// For a shader: the body of a function that returns the element at the integer named "position".
    std::string element(const Kernel& kernel, size_t depth = 1);
    /// The definitions that what was printed since the last call needs, each after those that it calls.
    std::string takeRoutines();
    /// The sizes that what was printed since the last call uses. Its caller has to pass their values.
    Shape takeSizes() { return std::exchange(sizes_, {}); }

private:
    struct Spelt {
        std::string text;
        int precedence;
    };
    Spelt spell(const Expression& expression);
    Spelt spellLiteral(const Expression& literal);
    Spelt spellSize(const Extent& size);
    Spelt spellSum(const Expression& sum);
    Spelt spellCall(const Expression& call);
    Spelt spellPattern(const std::string& pattern, const Indices& operands);
    std::string operand(const Expression& expression, int precedence);
    std::string line(const Statement& statement);
    void requireHelpersOf(const std::string& text);
    void requireRoutine(const std::string& function);
    std::string signatureOf(const Routine& routine) const;
    std::string forEachLane(const Routine& routine) const;

    Language language_;
    std::vector<std::pair<std::string, std::string>> routines_;
    Shape sizes_;
};

} // namespace axiscope::code
