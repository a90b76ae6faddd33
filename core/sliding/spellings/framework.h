#pragma once

#include "core/sliding/sliding_node.h"

// How each framework's operators are written as code. `planWindow` decides which of them give a window's values.
namespace axiscope::spelling {

/// Lines of code that each name a new value.
class Statements {
public:
    explicit Statements(std::string terminator) : terminator_(std::move(terminator)) {}

    /// The value that the next statement reads.
    const std::string& last() const { return last_; }
    void resumeAt(std::string name) { last_ = std::move(name); }
    /// Adds a statement, and returns its name, which is made unique.
    std::string let(const std::string& name, std::string expression);
    void then(const std::string& name, std::string expression) { last_ = let(name, std::move(expression)); }
    /// The last statement's value is named y.
    std::string text() const;

private:
    std::string terminator_;
    std::string last_ = "x";
    std::vector<std::pair<std::string, std::string>> statements_;
};

/// A window that a framework's operator is asked to slide over the value named `x`.
struct CallRequest {
    /// For its channels and its power.
    const SlidingNode& node;
    const PlacedWindow& placed;
    std::string x;
    const Window& window = placed.window;
    WindowKind kind = placed.kind;

    size_t rank() const { return window.rank(); }
    Dims sizes() const { return window.each(&WindowAxis::size); }
    Dims strides() const { return window.each(&WindowAxis::stride); }
    Dims dilations() const { return window.each(&WindowAxis::dilation); }
    Dims before() const { return window.each(&WindowAxis::before); }
    Dims after() const { return window.each(&WindowAxis::after); }
    bool floors() const { return window.rounding == Rounding::Floor; }
    bool isSymmetric() const { return window.hasPlainAmounts() && before() == after(); }
    bool hasUsualBorder() const { return window.border == placed.usualBorder(); }
    /// Empty where the output's extents are open, so that no call can name them.
    std::optional<Dims> output() const { return toDims(placed.output); }
};

/// The call of a window operator.
struct OperatorCall {
    std::string code;
    /// The arguments that state the padding.
    std::string paddingWords;
};

/// The syntax of one framework.
struct FrameworkSyntax {
    std::string_view name;
    bool hasChannelsLast = false;
    const char* terminator = "";
    /// Empty for a window that the framework doesn't accept.
    std::optional<OperatorCall> (*call)(const CallRequest&) = nullptr;
    /// Adds cells to a tensor of this shape. False for a border that the framework doesn't have.
    bool (*pad)(Statements&, const Padding&, const Shape&) = nullptr;
    /// Crops by negative amounts, and takes every so many of the other cells.
    void (*slice)(Statements&, const Padding&, const Dims& steps) = nullptr;
    /// A pattern that gives ones in the shape of a tensor.
    const char* onesLike = nullptr;
    /// What else its user should know about this window, or null.
    const char* (*caveat)(const PlacedWindow&) = nullptr;
    const char* quotient = "{} / {}";
    /// If `onesLike` takes a shape rather than the tensor, the pattern that gives it.
    const char* shapeOf = nullptr;
};

FrameworkSyntax onnxSyntax();
FrameworkSyntax nnefSyntax();
FrameworkSyntax tensorFlowSyntax();
FrameworkSyntax tensorFlowLiteSyntax();
FrameworkSyntax kerasSyntax();
FrameworkSyntax pyTorchSyntax();
FrameworkSyntax chainerSyntax();

/// Whether a mirror or a wrap passes over a tensor of this shape no more than once.
bool staysWithinInput(const Padding& padding, const Shape& shape);
/// In TensorFlow a transposed convolution is told its output's shape, and pads as the forward window over that shape
/// would. This is that window's rule, if SAME or VALID will do.
std::optional<PaddingRule> forwardRuleOf(const PlacedWindow& placed);
/// "[1, 2]".
std::string listOf(const Dims& numbers);
/// "[(0, 1), (0, 1)]".
std::string pairsOf(const Dims& before, const Dims& after);
/// `spatial` with `other` for N and C.
Dims withLeading(const Dims& spatial, int64_t other, bool channelsLast = false);
/// "0.0", "1.5" or "-inf".
std::string realOf(double number);
/// The pieces that are not empty, with commas.
std::string arguments(std::vector<std::string> pieces);

} // namespace axiscope::spelling
