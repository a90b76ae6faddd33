#include "core/composites/catalogue.h"
#include "core/formats/axir/axir.h"
#include "core/formats/axir/base64.h"
#include "core/formats/axir/tokens.h"
#include "core/ir/input_defaults.h"
#include "core/lowering/window_choice.h"
#include "core/support/text.h"

#include <cstring>
#include <unordered_map>

namespace axiscope::axir {
namespace {

constexpr int deepestBody = 64;

/// How the text refers to a variable. The tag tells apart variables of one name.
struct VariableReference {
    std::string name;
    int64_t tag = 0;
    Token token;

    std::string key() const { return fmt::format("{}~{}", name, tag); }
};

struct BodyScope {
    struct Entry {
        VariableId id;
        VariableReference firstUse;
        bool defined = false;
    };
    Body body;
    int depth = 0;
    std::unordered_map<std::string, Entry> entries;
};

/// Removes the attribute and returns its value, if it has one of this kind.
template <class T>
std::optional<T> takeAttribute(SourceOperator& op, const std::string& name)
{
    const T* found = std::get_if<T>(findAttribute(op.values, name));
    std::optional<T> value = found == nullptr ? std::nullopt : std::optional(*found);
    if (value)
        eraseAttribute(op.values, name);
    return value;
}

/// Files of version 1 may state the fields of a `SourceOperator` as attributes that start with an underscore.
Operator withNotesRead(SourceOperator op)
{
    if (const auto roles = takeAttribute<std::vector<std::string>>(op, "_roles")) {
        op.inputs.clear();
        for (const std::string& role : *roles)
            op.inputs.push_back({role});
    }
    takeAttribute<Dims>(op, "_roles"); // An empty list.
    for (size_t i = 0; i < op.inputs.size(); ++i) {
        const auto type =
            parseElementType(takeAttribute<std::string>(op, fmt::format("_input_type_{}", i)).value_or(""));
        if (!type)
            continue;
        const Dims dims = takeAttribute<Dims>(op, fmt::format("_input_shape_{}", i)).value_or(Dims());
        op.inputs[i].parameter = std::make_shared<const TensorInfo>(TensorInfo{*type, withOpenExtents(dims)});
    }
    if (const auto output = takeAttribute<int64_t>(op, "_mask_output"); output > 0)
        op.maskOutput = static_cast<size_t>(*output);
    if (const auto minor = takeAttribute<int64_t>(op, "_minor_version"))
        op.minorVersion = std::max<int64_t>(*minor, 0);
    op.isCustom = !takeAttribute<std::string>(op, "_obstacle").value_or("").empty() || op.isCustom;
    return op;
}

class GraphParser {
public:
    GraphParser(std::string_view text, Progress progress) : tokens_(text), progress_(std::move(progress)) {}

    Graph parse()
    {
        if (tokens_.isAt("axir") && tokens_.peekSecond().kind == Token::Kind::Number) {
            tokens_.take();
            if (const int64_t version = tokens_.takeInteger(); version != formatVersion)
                throw Diagnostic(
                    fmt::format("The file is in version {} of the textual IR, and this Axiscope reads version {}.",
                                version, formatVersion),
                    "Use a newer Axiscope.");
        }
        BodyScope scope;
        statements(scope);
        if (tokens_.peek().kind != Token::Kind::End)
            tokens_.refuse("a statement");
        if (scope.body.outputs.empty())
            throw Diagnostic("The graph has no output.",
                             "The file may be truncated. Else add a line such as \"output y\".");
        return graph_;
    }

private:
    void statements(BodyScope& scope)
    {
        while (tokens_.peek().kind != Token::Kind::End && !tokens_.isAt("}")) {
            progress_.check();
            const Token start = tokens_.peek();
            try {
                statement(scope);
            } catch (Diagnostic& diagnostic) {
                diagnostic.at(Tokens::placeOf(start));
                throw;
            }
        }
        const VariableReference* undefined = nullptr;
        for (const auto& [key, entry] : scope.entries) {
            if (!entry.defined && (undefined == nullptr || entry.firstUse.token.line < undefined->token.line))
                undefined = &entry.firstUse;
        }
        if (undefined != nullptr)
            throw Diagnostic(fmt::format("{} is not defined.", quote(undefined->name)),
                             "Define it in this graph, or pass it in as an input.")
                .at(Tokens::placeOf(undefined->token));
        graph_.put(scope.body);
    }

    void statement(BodyScope& scope)
    {
        if (tokens_.accept("input")) {
            scope.body.inputs.push_back(define(scope, reference(), NodeId::None));
            if (scope.body.id == BodyId::Main && tokens_.accept("="))
                readDefault(graph_.variable(scope.body.inputs.back()));
        } else if (tokens_.accept("missing")) {
            define(scope, reference(), NodeId::None);
        } else if (tokens_.accept("const")) {
            Variable constant = graph_.variable(define(scope, reference(), NodeId::None));
            tokens_.expect("=");
            constant.info = TensorInfo::of(values(constant.info));
            constant.isConstant = true;
            constant.declared = nullptr;
            graph_.put(std::move(constant));
        } else if (tokens_.accept("output")) {
            const VariableReference output = reference();
            const bool defines = tokens_.isAt("=") || tokens_.isAt(":");
            if (defines)
                node(scope, output);
            scope.body.outputs.push_back(
                {!defines && tokens_.accept("as") ? tokens_.takeText("a name") : output.name, use(scope, output).id});
        } else {
            node(scope, optionalReference());
        }
    }

    void readDefault(Variable input)
    {
        Order ignored;
        const Tensor given = values(tokens_.accept("tensor") ? type(ignored) : input.info);
        const Shape shape = toShape(given.dims());
        if (given.type() != input.info.type ||
            !std::ranges::equal(input.info.shape.value_or(shape), shape, std::not_fn(&Extent::differsFrom)))
            fail("The default doesn't have the input's type and shape.");
        setDefault(input, given);
        graph_.put(std::move(input));
    }

    VariableReference reference()
    {
        VariableReference result{{}, 0, tokens_.peek()};
        if (tokens_.peek().kind == Token::Kind::Word && isKeyword(tokens_.peek().text))
            tokens_.refuse("a name (a keyword needs quotes to be one)");
        if (!tokens_.isAt("%"))
            result.name = tokens_.takeText("a name");
        if (tokens_.accept(result.token.kind == Token::Kind::Mark ? "%" : "~"))
            result.tag = tokens_.takeInteger();
        return result;
    }

    std::optional<VariableReference> optionalReference()
    {
        return tokens_.accept("_") ? std::nullopt : std::optional(reference());
    }

    BodyScope::Entry& use(BodyScope& scope, const VariableReference& reference)
    {
        const auto [entry, isNew] = scope.entries.try_emplace(reference.key());
        if (isNew)
            entry->second = {graph_.newVariableId(), reference};
        return entry->second;
    }

    VariableId define(BodyScope& scope, const VariableReference& reference, NodeId producer)
    {
        BodyScope::Entry& entry = use(scope, reference);
        if (std::exchange(entry.defined, true))
            throw Diagnostic(fmt::format("{} is defined twice.", quote(reference.name)), "Rename one of them.");
        Variable variable{entry.id, scope.body.id, reference.name, producer};
        if (tokens_.accept(":")) {
            variable.info = type(variable.declaredOrder);
            variable.declared = std::make_shared<const TensorInfo>(variable.info);
        }
        graph_.put(std::move(variable));
        return entry.id;
    }

    TensorInfo type(Order& order)
    {
        const auto element = parseElementType(tokens_.peek().text);
        if (!element)
            tokens_.refuse("an element type, such as f32");
        tokens_.take();
        TensorInfo info{*element};
        if (!tokens_.accept("["))
            return info;
        info.shape.emplace();
        std::vector<std::string> names;
        tokens_.takeList("]", [&] {
            const bool named = tokens_.peekSecond().kind == Token::Kind::Mark && tokens_.peekSecond().text == "=";
            names.push_back(named ? tokens_.takeText("an axis name") : "");
            tokens_.accept("=");
            info.shape->push_back(tokens_.takeExtent());
            if (Extent(-1).isAtLeast(info.shape->back()) || names.size() > largestRank)
                fail("A shape has at most {} axes, none of them negative.", largestRank);
        });
        if (std::ranges::count(names, "") != std::ssize(names))
            order = Order(std::move(names));
        return info;
    }

    std::string number()
    {
        const std::string sign = tokens_.accept("-") ? "-" : "";
        if (tokens_.peek().kind == Token::Kind::Quoted || !parseReal(tokens_.peek().text))
            tokens_.refuse("a number");
        return sign + tokens_.take().text;
    }

    Tensor values(const TensorInfo& info)
    {
        const auto dims = info.dims();
        if (!dims)
            fail("A constant needs a type whose extents are numbers.");
        if (tokens_.accept("base64")) {
            const auto bytes = decodeBase64(tokens_.takeText("the values"));
            if (!bytes || std::ssize(*bytes) != Tensor::deferred(info.type, *dims, {}).byteCount())
                fail("The encoded values don't fill the shape {}.", toString(*dims));
            Tensor tensor = Tensor::uninitialized(info.type, *dims);
            std::memcpy(tensor.writeBytes().data(), bytes->data(), bytes->size());
            return tensor;
        }
        std::vector<double> reals;
        Dims integers;
        tokens_.expect("[");
        tokens_.takeList("]", [&] {
            const std::string text = number();
            reals.push_back(parseReal(text).value());
            if (const auto integer = parseInteger(text))
                integers.push_back(*integer);
        });
        if (std::ssize(reals) != elementCount(*dims))
            fail("The shape {} needs {}, but there are {}.", toString(*dims),
                 counted(static_cast<size_t>(elementCount(*dims)), "value"), reals.size());
        if (isFloat(info.type))
            return Tensor::of(*dims, reals).cast(info.type);
        if (integers.size() != reals.size() || Tensor::list(integers).cast(info.type).integers() != integers)
            fail("Some of the values don't fit the type {}.", nameOf(info.type));
        return Tensor::of(*dims, integers).cast(info.type);
    }

    bool isAtText() const
    {
        const Token::Kind kind = tokens_.peek().kind;
        return kind == Token::Kind::Quoted ||
               (kind == Token::Kind::Word && !tokens_.isAt("inf") && !tokens_.isAt("nan"));
    }

    AttributeValue attributeValue()
    {
        if (Order ignored; tokens_.accept("tensor"))
            return values(type(ignored));
        if (!tokens_.accept("["))
            return isAtText() ? AttributeValue(tokens_.take().text) : parseAttribute(number());
        std::vector<std::string> items;
        const bool words = isAtText();
        tokens_.takeList("]", [&] { items.push_back(words ? tokens_.takeText("a word") : number()); });
        return words ? AttributeValue(items) : parseAttribute("[" + join(items, ",") + "]");
    }

    void node(BodyScope& scope, std::optional<VariableReference> result)
    {
        Node added{graph_.newNodeId(), scope.body.id};
        added.origin = {added.id};
        SourceOperator op;
        while (true) {
            added.outputs.push_back(result ? define(scope, *result, added.id) : VariableId::None);
            if (added.outputs.size() > 1 && tokens_.accept("as")) {
                tokens_.expect("mask");
                op.maskOutput = added.outputs.size() - 1;
            }
            if (!tokens_.accept(","))
                break;
            result = optionalReference();
        }
        tokens_.expect("=");
        op.isCustom = tokens_.peekSecond().kind != Token::Kind::Mark && tokens_.accept("custom");
        op.type = tokens_.takeText("an operator");
        if (tokens_.accept(":")) {
            tokens_.expect(":");
            op.dialect = std::exchange(op.type, tokens_.takeText("an operator"));
            tokens_.expect("/");
            version(op);
        }
        arguments(scope, added, op);
        if (tokens_.accept("@"))
            added.name = tokens_.takeText("the node's name");
        if (tokens_.accept("captures"))
            op.captures = std::min(static_cast<size_t>(tokens_.takeInteger()), added.inputs.size());
        while (tokens_.accept("body"))
            op.bodyNames.push_back(body(scope, added));
        added.op = op.dialect.empty() ? canonical(op) : withNotesRead(std::move(op));
        graph_.put(std::move(added));
    }

    void version(SourceOperator& op)
    {
        const std::vector<std::string> parts = split(tokens_.peek().text, '.');
        if (tokens_.peek().kind != Token::Kind::Number || parts.size() != 2) {
            op.version = tokens_.takeInteger();
            return;
        }
        const auto major = parseInteger(parts[0]);
        op.minorVersion = parseInteger(parts[1]);
        if (!major || !op.minorVersion)
            tokens_.refuse("a version, such as 17 or 3.4");
        op.version = *major;
        tokens_.take();
    }

    SourceInput role()
    {
        SourceInput input{tokens_.takeText("a role")};
        if (Order ignored; tokens_.accept(":"))
            input.parameter = std::make_shared<const TensorInfo>(type(ignored));
        return input;
    }

    void arguments(BodyScope& scope, Node& added, SourceOperator& op)
    {
        tokens_.expect("(");
        tokens_.takeList(")", [&] {
            if (tokens_.peekSecond().kind == Token::Kind::Mark && tokens_.peekSecond().text == "=") {
                const std::string name = tokens_.takeText("an attribute");
                tokens_.take();
                if (const auto setting = storedWindowSetting(name); setting && !op.dialect.empty())
                    op.windowOverride.push_back(overrideOf(*setting));
                else
                    setAttribute(op.values, name, attributeValue());
            } else if (isAtOverride()) {
                tokens_.take();
                const auto setting = findWindowSetting(tokens_.take().text);
                if (!setting || op.dialect.empty())
                    throw Diagnostic("Only a setting of a window can be overridden, in a framework's operator.",
                                     "Write it like override border=reflect.");
                tokens_.expect("=");
                op.windowOverride.push_back(overrideOf(*setting));
            } else {
                const auto input = optionalReference();
                added.inputs.push_back(input ? use(scope, *input).id : VariableId::None);
                if (!op.dialect.empty() && tokens_.accept("as")) {
                    op.inputs.resize(added.inputs.size());
                    op.inputs.back() = role();
                }
            }
        });
    }

    /// The word is no keyword, so in "override as bias" it names a variable.
    bool isAtOverride() const
    {
        const Token& next = tokens_.peekSecond();
        return tokens_.isAt("override") && next.kind == Token::Kind::Word && next.text != "as";
    }

    WindowChange overrideOf(WindowSetting setting)
    {
        WindowChange change = WindowChange::parse(setting, spellAttribute(attributeValue()));
        if (std::ranges::count(WindowChoice::settings, setting) == 0)
            fail("The setting {} can't be overridden.", change.name());
        return change;
    }

    std::string body(const BodyScope& outer, Node& owner)
    {
        if (outer.depth == deepestBody)
            fail("Bodies are nested more than {} deep.", deepestBody);
        BodyScope scope{{graph_.newBodyId(), tokens_.isAt("{") ? "" : tokens_.takeText("the body's name"), owner.id},
                        outer.depth + 1};
        tokens_.expect("{");
        statements(scope);
        tokens_.expect("}");
        owner.bodies.push_back(scope.body.id);
        return scope.body.name;
    }

    static Operator canonical(const SourceOperator& stated)
    {
        const Operator* prototype = composites::findOperator(stated.type);
        if (prototype == nullptr)
            throw Diagnostic(fmt::format("There is no operator {}.", quote(stated.type)),
                             "\"axiscope operators\" lists them.");
        if (prototype->signature().bodies != stated.bodyNames.size())
            throw Diagnostic(fmt::format("The number of bodies of {} must be {}, but is {}.", stated.type,
                                         prototype->signature().bodies, stated.bodyNames.size()),
                             "A body follows its node as \"body NAME { ... }\".");
        if (stated.isCustom || stated.maskOutput > 0)
            fail("Only a framework's operator can be custom or give a mask.");
        return prototype->with(stated.values);
    }

    Tokens tokens_;
    Progress progress_;
    Graph graph_;
};

bool recognises(const InputFile& file)
{
    if (file.path().extension() == ".axir")
        return true;
    try {
        const std::string start = file.read(0, 4096);
        const Tokens tokens(start);
        return tokens.isAt("axir") && tokens.peekSecond().kind == Token::Kind::Number;
    } catch (const Diagnostic&) {
        return false;
    }
}

std::vector<std::string> save(const Graph& graph, const Path& path, const Progress& progress)
{
    writeFile(path, print(graph, {}, progress));
    return {};
}

Model read(const std::shared_ptr<const InputFile>& file, const ReadOptions& /*options*/, const Progress& progress)
{
    Model model;
    model.graph = parse(file->readAll(), progress);
    model.properties = {{"Format", fmt::format("Textual IR, version {}", formatVersion)}};
    model.save = save;
    return model;
}

} // namespace

Graph parse(std::string_view text, const Progress& progress)
{
    return GraphParser(text, progress).parse();
}

Format format()
{
    return {
        .name = "axir",
        .title = "Textual IR",
        .extensions = {".axir"},
        .recognises = recognises,
        .read = read,
        .hasSeveralRuntimes = true,
    };
}

FormatPlugin plugin()
{
    const auto write = [](const Graph& graph, const Path& path, const ExportOptions& /*options*/,
                          const Progress& progress) { return save(graph, path, progress); };
    return {.format = format(),
            .target = Target{.name = "axir",
                             .title = "Textual IR",
                             .extension = ".axir",
                             .write = write,
                             .hasOptionalInputs = true,
                             .holdsSourceNodes = true}};
}

} // namespace axiscope::axir
