#pragma once

#include "core/backends/kernels/expression.h"
#include "core/backends/kernels/open_sizes.h"
#include "core/support/unique_names.h"

#include <optional>

namespace axiscope::code {

struct Statement;
using Block = std::vector<Statement>;

/// A statement of the small language that kernels are written in.
struct Statement {
    enum class Kind : uint8_t {
        /// Declares `name` as `value`.
        Constant,
        /// Declares `name` as `value`, and allows assignments to it.
        Variable,
        Assign,
        /// `name` runs from `value` up to, but without, `second`.
        Loop,
        /// If `value` holds.
        If,
        /// Puts `value` into the array `name`, at the offset `second`.
        Store,
    };
    Kind kind = Kind::Constant;
    std::string name;
    Expression value;
    Expression second;
    Block body;
};

/// Statements that lead up to a value.
struct Formula {
    Block statements;
    Expression result;
};

/// How to compute one variable, element by element. The elements don't depend on each other.
struct Kernel {
    /// The name of the array that it writes.
    static constexpr const char* output = "y";

    /// An array that it reads.
    struct Operand {
        std::string name;
        Type type = Type::Real;
        /// Which input of the node it is; empty for a table of the kernel's own.
        std::optional<size_t> input;
        Tensor table;
    };
    struct Loop {
        std::string name;
        Extent extent = 1;
    };

    /// An identifier made of operators' names, such as "conv_relu".
    std::string name;
    Type type = Type::Real;
    std::vector<Operand> operands;
    /// The outermost first. Together they walk the output in row-major sequence.
    std::vector<Loop> loops;
    /// One element, from the loops' indices.
    Formula element;
    /// Stores into the finished output. Empty unless the backend said that it can scatter.
    Block afterwards;
    /// Without these, it might compute something else than its node, or read outside an array.
    std::vector<Requirement> requirements;

    Shape extents() const;
    Extent count() const { return product(extents()); }
    /// The element's offset in the output, from the loops' indices.
    Expression position() const;
    /// Whether the output may take this operand's place.
    bool readsOnlyAtPosition(const Operand& operand) const;
    /// The number of loops, both over the output and within one element.
    size_t loopCount() const;
};

/// Merges two adjacent loops into one wherever every array's offset allows it, as for the H and W of an elementwise
/// operator.
void mergeLoops(Kernel& kernel);

void forEachExpression(const Block& block, const std::function<void(const Expression&)>& visit);

/// Collects the statements of a kernel. Where a name is taken already, it picks another.
class Writer {
public:
    /// Gives `value` a name, and returns that name. A literal or a name is returned as it is.
    Expression let(const std::string& name, const Expression& value);
    Expression variable(const std::string& name, const Expression& initial);
    void assign(const Expression& variable, const Expression& value);
    void store(const Expression& offset, const Expression& value);
    /// `loop` and `when` write no loop or test where the outcome is known.
    void loop(const std::string& name, const Expression& first, const Expression& end,
              const std::function<void(const Expression&)>& body);
    void when(const Expression& condition, const std::function<void()>& body);
    /// A loop for each extent, the first outermost.
    void loops(const std::vector<std::string>& names, const Shape& extents,
               const std::function<void(const Indices&)>& body);

    std::string claim(const std::string& name) { return names_.claim(name); }
    /// Hands over what was written so far.
    Block take() { return std::exchange(block_, {}); }

private:
    void nest(Statement statement, const std::function<void()>& body);

    Block block_;
    UniqueNames names_;
};

} // namespace axiscope::code
