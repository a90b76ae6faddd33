#include "core/backends/folder/interface.h"

#include "core/ir/axis_names.h"
#include "core/ops/integer_ranges.h"
#include "core/support/text.h"

namespace axiscope::code {
namespace {

constexpr std::string_view usage = R"(// Exported by Axiscope. It needs only the files of this folder:
//
//     import {{ load }} from "./model.mjs";
//     const model = await load({});
//     const results = await model.run({{ [model.inputs[0].name]: values }});
)";

constexpr std::string_view descriptionTemplate = R"(  backend: "{backend}",
  inputs: [
{inputs}  ],
  outputs: [
{outputs}  ],
  guards: [
{guards}  ],
  weights: {{ url: new URL("./weights.bin", import.meta.url), storedBytes: {stored}, bytes: {bytes}{decode} }},
)";

constexpr std::string_view fixedModelTemplate = R"(import {{ start }} from "./network.mjs";
import {{ createModel }} from "./runtime.mjs";

const description = {{
{}}};

export function load(options) {{
  return createModel(description, start, options);
}}
)";

constexpr std::string_view openModelTemplate = R"(import {{ start }} from "./network.mjs";
import {{ createResizableModel }} from "./sizes.mjs";

const {{ floor, max, min }} = Math;

const symbols = [{symbols}];

const describe = (size) => ({{
{description}  conditions: [
{conditions}  ],
  // What network.mjs reads as `sizes`.
  sizes: [
{sizes}  ],
}});

// For each place in memory: the entry of `sizes` that is its length, and the first and last step that need it.
const places = [{places}
];

export function load(options) {{
  return createResizableModel({{ symbols, describe, places }}, start, options);
}}
)";

constexpr std::string_view loaderTemplate = R"(import {{ loadFirst }} from "./choose.mjs";

// Only the files of the backends that are tried are fetched.
const modules = {{
{}}};

export function load({{ backends = Object.keys(modules), ...options }} = {{}}) {{
  return loadFirst(backends, modules, options);
}}
)";

constexpr std::string_view resizingDeclarations = R"(  sizes: Sizes;
  /** Gives later runs these sizes. Throws, and changes nothing, if one is missing or the model can't take it. */
  resize(sizes: Sizes): void;
)";

constexpr std::string_view declarationsTemplate = R"(export interface Port {{
  name: string;
  shape: number[];
  /** A name for each axis, such as "C", or null where its role is unknown. */
  order: (string | null)[];
  type: "float32" | "int32";
}}

/** Values in row-major sequence. */
export interface Inputs {{
{inputs}}}

export interface Outputs {{
{outputs}}}

{sizes}export interface Model {{
  backend: string;
  /** How many threads share a run. */
  threads: number;
  inputs: Port[];
  outputs: Port[];
{resizing}  /** Rejects for a missing input, one of the wrong length, integers that would give a wrong result, and a lost device. */
  run(inputs: Inputs): Promise<Outputs>;
  /** Frees what the model holds on a GPU, and ends its threads. It can't run afterwards. */
  dispose(): Promise<void>;
}}

/**
 * `folder` is the address of the exported folder, for a bundle that is not beside its weights. `threads` is the most
 * that WebAssembly may use.
 */
export function load({options}): Promise<Model>;
)";

/// `quote` leaves only escapes that JavaScript shares, once the text is valid UTF-8. A "<" could end the script of a
/// page that has the module inlined.
std::string stringLiteral(std::string_view text)
{
    return join(quote(printable(text)), "", [](char c) { return c == '<' ? "\\x3c" : std::string(1, c); });
}

/// An extent's text is JavaScript already, apart from its symbols. Each is an identifier or is quoted.
std::string inJavaScript(std::string_view formula)
{
    std::string code;
    while (!formula.empty()) {
        size_t length = 1;
        if (formula[0] == '"') {
            std::string name;
            for (; formula[length] != '"'; ++length)
                name += formula[length += formula[length] == '\\' ? 1 : 0];
            code += "size[" + stringLiteral(name) + "]";
            ++length;
        } else if (isIdentifier(formula.substr(0, 1))) {
            while (length < formula.size() && isIdentifier(formula.substr(0, length + 1)))
                ++length;
            const std::string word(formula.substr(0, length));
            code += formula.substr(length).starts_with('(') ? word : "size." + word;
        } else {
            code += formula[0];
        }
        formula.remove_prefix(length);
    }
    return code;
}

std::string shapeLiteral(const Shape& shape)
{
    return "[" + join(shape, ", ", [](const Extent& extent) { return inJavaScript(extent.toString()); }) + "]";
}

std::string describeCondition(const SizeTable::Condition& condition)
{
    using enum Requirement::Relation;
    const std::string a = inJavaScript(condition.a);
    std::string holds =
        fmt::format("{} {} {}", a, condition.relation == IsAtLeast ? ">=" : "===", inJavaScript(condition.b));
    std::string need = fmt::format("{} to be {}", condition.a, condition.b);
    if (condition.relation == EqualsOrIsOne) {
        holds += fmt::format(" || {} === 1", a);
        need += " or 1";
    } else if (condition.relation == IsAtLeast) {
        need = parseInteger(condition.a) ? fmt::format("{} to be at most {}", condition.b, condition.a)
                                         : fmt::format("{} to be at least {}", condition.a, condition.b);
    }
    if (!condition.zeros.empty()) {
        holds += join(condition.zeros, "", [](const std::string& name) {
            return " || " + inJavaScript(Extent::symbol(name).toString()) + " > 0";
        });
        need = join(condition.zeros, " or ", std::identity()) + " to be at least 1";
    }
    return fmt::format("    {{ holds: {}, symbols: [{}], need: {} }},\n", holds,
                       join(condition.zeros.empty() ? condition.symbols : condition.zeros, ", ", stringLiteral),
                       stringLiteral(condition.place + " needs " + need));
}

std::string openModel(const Plan& plan, const std::string& description)
{
    constexpr size_t placesInLine = 6;
    std::string sizes;
    for (size_t i = 0; const Extent& entry : plan.sizes.entries())
        sizes += fmt::format("    {}, // {}\n", inJavaScript(entry.toString()), i++);
    std::string places;
    for (size_t i = 0; const Plan::Place& place : plan.places)
        places += fmt::format("{}[{}, {}, {}],", i++ % placesInLine == 0 ? "\n  " : " ", place.length, place.from,
                              place.until);
    return fmt::format(openModelTemplate, fmt::arg("symbols", join(plan.sizes.symbols(), ", ", stringLiteral)),
                       fmt::arg("description", description),
                       fmt::arg("conditions", join(plan.sizes.conditions(), "", describeCondition)),
                       fmt::arg("sizes", sizes), fmt::arg("places", places));
}

std::string usageFor(bool hasOpenSizes)
{
    return fmt::format(usage, hasOpenSizes ? "{ sizes }" : "");
}

std::string describePorts(std::span<const Plan::Port> ports, const AxisNames& axes)
{
    return join(ports, "", [&](const Plan::Port& port) {
        const std::string order = join(axes.of(port.variable).names(), ", ", [](const std::string& axis) {
            return axis.empty() ? "null" : stringLiteral(axis);
        });
        return fmt::format("    {{ name: {}, shape: {}, order: [{}], type: \"{}\" }},\n", stringLiteral(port.name),
                           shapeLiteral(port.dims), order, port.typeName());
    });
}

std::string describeGuard(const Plan& plan, const Plan::Guard& guard)
{
    const size_t inputs = plan.inputs.size();
    const std::string subject =
        guard.port < inputs
            ? "The input " + quote(plan.inputs[guard.port].name)
            : "The result of " + placeOf(*plan.graph.producer(plan.outputs[guard.port - inputs].variable));
    // The ends are whole, and 0 has no sign.
    const std::string ranges = join(guard.ranges, ", ", [](const Interval& range) {
        return arrayLiteral({static_cast<int64_t>(range.lowest), static_cast<int64_t>(range.highest)});
    });
    const std::string condition = guard.isDivisor  ? "isDivisor: true"
                                  : ranges.empty() ? "tableSizes: " + shapeLiteral(guard.tableSizes)
                                                   : "ranges: [" + ranges + "]";
    return fmt::format("    {{ port: {}, subject: {}, {} }},\n", guard.port, stringLiteral(subject), condition);
}

std::string declarePorts(std::span<const Plan::Port> ports, bool areInputs)
{
    return join(ports, "", [&](const Plan::Port& port) {
        return fmt::format("  /** {} */\n  {}: {}{};\n", port.dims.empty() ? "scalar" : commentText(port.dims, "×"),
                           stringLiteral(port.name), port.type == Type::Real ? "Float32Array" : "Int32Array",
                           areInputs ? " | number[]" : "");
    });
}

} // namespace

GeneratedFile modelModule(const Plan& plan, std::string_view backend, bool decodes, size_t storedBytes)
{
    const AxisNames axes(plan.graph);
    const std::string description = fmt::format(
        descriptionTemplate, fmt::arg("backend", backend), fmt::arg("inputs", describePorts(plan.inputs, axes)),
        fmt::arg("outputs", describePorts(plan.modelOutputs(), axes)),
        fmt::arg("guards", join(plan.guards, "", std::bind_front(describeGuard, std::cref(plan)))),
        fmt::arg("stored", storedBytes), fmt::arg("bytes", plan.weightBytes),
        fmt::arg("decode", decodes ? ", decode" : ""));
    GeneratedFile file("model.mjs", usageFor(plan.sizes.isOpen()));
    file.add(decodes ? "import { decode } from \"./decode.mjs\";\n" : "");
    file.add(plan.sizes.isOpen() ? openModel(plan, description) : fmt::format(fixedModelTemplate, description));
    return file;
}

GeneratedFile typeDeclarations(const Plan& plan, const std::vector<std::string>& backends)
{
    const bool isOpen = plan.sizes.isOpen();
    std::vector<std::string> fields;
    if (isOpen)
        fields.emplace_back("sizes: Sizes");
    if (!backends.empty())
        fields.push_back(fmt::format("backends?: ({})[]", join(backends, " | ", stringLiteral)));
    fields.emplace_back("folder?: string | { href: string }");
    fields.emplace_back("threads?: number");
    const std::string options = fmt::format("options{}: {{ {} }}", isOpen ? "" : "?", join(fields, "; "));
    const std::string sizes = join(plan.sizes.symbols(), "",
                                   [](const std::string& name) { return "  " + stringLiteral(name) + ": number;\n"; });
    return GeneratedFile("model.d.mts",
                         fmt::format(declarationsTemplate, fmt::arg("inputs", declarePorts(plan.inputs, true)),
                                     fmt::arg("outputs", declarePorts(plan.modelOutputs(), false)),
                                     fmt::arg("sizes", isOpen ? "export interface Sizes {\n" + sizes + "}\n\n" : ""),
                                     fmt::arg("resizing", isOpen ? resizingDeclarations : ""),
                                     fmt::arg("options", options)));
}

GeneratedFile loaderModule(const std::vector<std::string>& backends, bool hasOpenSizes)
{
    GeneratedFile file("model.mjs", usageFor(hasOpenSizes));
    const std::string modules = join(backends, "", [](const std::string& name) {
        return fmt::format("  {0}: () => import(\"./{0}/model.mjs\"),\n", name);
    });
    file.add(fmt::format(loaderTemplate, modules));
    return file;
}

std::vector<std::string> interfaceNotices(const Plan& plan)
{
    std::vector<std::string> notices;
    if (plan.sizes.isOpen())
        notices.push_back(fmt::format("These sizes stay open, and are given to load(): {}.",
                                      join(plan.sizes.symbols(), ", ", quote)));
    const auto compare = [&](std::string_view role, const std::string& name, const Plan::Port& port) {
        if (name != port.name)
            notices.push_back(fmt::format("The {} {} is exported as {}.", role, quote(name), quote(port.name)));
    };
    for (const Plan::Port& input : plan.inputs)
        compare("input", plan.graph.variable(input.variable).name, input);
    for (size_t i = 0; i < plan.modelOutputs().size(); ++i)
        compare("output", plan.graph.body().outputs[i].name, plan.outputs[i]);
    for (const Plan::Guard& guard : plan.guards) {
        if (guard.port >= plan.inputs.size() || guard.ranges.empty())
            continue;
        const Plan::Port& input = plan.inputs[guard.port];
        if (const Interval& range = guard.ranges[0]; range != storedRange(plan.graph.info(input.variable).type))
            notices.push_back(
                fmt::format("The model's integers are exact for values of the input {} from {} to {}. A run "
                            "throws where they might not be.",
                            quote(input.name), range.lowest, range.highest));
    }
    return notices;
}

} // namespace axiscope::code
