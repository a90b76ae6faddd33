#include "core/workspace/workspace.h"

#include "core/edits/edit_text.h"
#include "core/support/json.h"
#include "core/support/text.h"
#include "core/workspace/version1.h"

namespace axiscope {
namespace {

constexpr std::string_view samplePrefix = "sample:";
constexpr uint64_t largestFile = 256'000'000;
constexpr int deepestNesting = 16;

/// Paths as the file has them.
struct Paths {
    Path folder;
    Path samples;

    Paths(const Path& workspace, Path ofSamples) : folder(real(workspace).parent_path()), samples(std::move(ofSamples))
    {
    }

    /// Without links among its folders, since ".." would lead elsewhere from there.
    static Path real(const Path& path)
    {
        const Path whole = (std::filesystem::absolute(path) / "").parent_path();
        std::error_code error;
        const Path parent = std::filesystem::weakly_canonical(whole.parent_path(), error);
        return error ? whole : parent / whole.filename();
    }

    std::string spell(const Path& path) const
    {
        if (path.empty())
            return {};
        if (!samples.empty() && path.parent_path() == samples)
            return std::string(samplePrefix) + utf8(path.filename());
        const std::string relative = utf8(real(path).lexically_relative(folder));
        return relative.starts_with(samplePrefix) ? "./" + relative : relative;
    }

    Path read(const std::string& text) const
    {
        if (text.starts_with(samplePrefix))
            return samples / Path(text.substr(samplePrefix.size())).filename();
        return text.empty() ? Path() : (folder / text).lexically_normal();
    }
};

// Each part of the file is described once, by a function that a Writer and a Reader both go through.

template <class Fields>
void describe(Fields& field, WorkState::NamedEdit& edit)
{
    std::string attribute = attributeOf(edit.action);
    std::string value = valueTextOf(edit.action).value();
    field("node", edit.node);
    field("variable", edit.variable);
    field("attribute", attribute);
    field("value", value);
    if constexpr (Fields::reads) {
        if (const auto setting = storedWindowSetting(attribute))
            attribute = WindowChange{*setting}.name();
        edit.action = edit.node.empty() ? parseVariableAction(attribute, value) : parseNodeAction(attribute, value);
    }
}

template <class Fields>
void describe(Fields& field, WorkState::NamedSite& site)
{
    field("first", site.first);
    field("last", site.last);
    field("operator", site.op);
    field("title", site.title);
}

template <class Fields>
void describe(Fields& field, WorkState::PassChoice& pass)
{
    field("name", pass.name);
    field("on", pass.isEnabled, true);
    field("only", pass.only);
    field("skipped", pass.skipped);
}

template <class Fields>
void describe(Fields& field, WorkState::Step& step)
{
    field("pass", step.pass);
    field("repeat", step.repeat);
    field("rewrites", step.rewrites);
}

template <class Fields>
void describe(Fields& field, WorkState::View& view)
{
    const auto choice = [&](const char* key, std::string& value, const std::vector<std::string>& choices) {
        field(key, value);
        if (!value.empty() && std::ranges::count(choices, value) == 0)
            throw Diagnostic(fmt::format("There is no {} {}.", key, quote(value)),
                             fmt::format("Write one of: {}.", join(choices, ", ")));
    };
    choice("mode", view.mode, {"inspect", "convert", "learn"});
    choice("level", view.level, {"blocks", "layers", "nodes"});
    field("selected", view.selected);
    field("part", view.part);
    field("centre", view.centre);
    field("zoom", view.zoom);
    field("horizontal", view.isHorizontal);
    field("panels", view.panels);
}

template <class Fields>
void describe(Fields& field, WorkState& state)
{
    field("edits", state.edits);
    field("passes", state.passes);
    field("backend", state.backend);
    field("step", state.step);
    field("run", state.runs);
    field("view", state.view);
}

template <class Fields>
void describe(Fields& field, Note& note)
{
    field("title", note.title);
    field("node", note.node);
    field.lines("text", note.text);
    field("hide", note.hidesShape);
    field.lines("expect", note.expected);
    field.lines("answer", note.answer);
    field("state", note.state);
}

template <class Fields>
void describe(Fields& field, Workspace& workspace)
{
    field("title", workspace.title);
    field.part("model", [&](Fields& model) {
        model("path", workspace.model);
        model("sha256", workspace.hash);
        model("weights_sha256", workspace.weightsHash);
        std::string text = workspace.text.value_or("");
        model.lines("text", text);
        if (workspace.model.empty())
            workspace.text = text;
        model("inputs", workspace.reading.inputs);
        model("outputs", workspace.reading.outputs);
        model("signature", workspace.reading.signature);
        model("weights", workspace.reading.weights);
        model("keep", workspace.reading.keptOperators);
        model("shapes", workspace.shapes.inputs);
        model("symbols", workspace.shapes.symbols);
        model("values", workspace.shapes.values);
    });
    field.part("inputs", [&](Fields& inputs) {
        inputs("files", workspace.inputs);
        inputs("scaling", workspace.scaling);
        inputs("seed", workspace.seed);
    });
    field("state", workspace.state);
    field("notes", workspace.notes);
    field("copy_of", workspace.original);
}

template <class T>
concept List = requires(T list) { list.emplace_back(); };
template <class T>
concept Table = requires { typename T::mapped_type; };
template <class T>
concept Optional = requires(T value) { value.has_value(); };
template <class T>
concept Plain = std::is_arithmetic_v<T> || std::is_same_v<T, std::string>;

/// Leaves out what has its usual value.
struct WorkspaceWriter {
    static constexpr bool reads = false;
    const Paths& paths;
    Json object = Json::object();

    template <class T>
    void operator()(const char* key, T& value, const T& usual = {})
    {
        if (value != usual)
            object[key] = spell(value);
    }

    void lines(const char* key, const std::string& text)
    {
        if (!text.empty())
            object[key] = text.find('\n') == std::string::npos ? Json(text) : Json(split(text, '\n'));
    }

    void part(const char* key, const std::function<void(WorkspaceWriter&)>& describePart)
    {
        WorkspaceWriter inner{paths};
        describePart(inner);
        if (!inner.object.empty())
            object[key] = inner.object;
    }

    template <class T>
    Json spell(T& value) const
    {
        if constexpr (Plain<T>) {
            return value;
        } else if constexpr (std::is_same_v<T, Path>) {
            return paths.spell(value);
        } else if constexpr (Optional<T>) {
            return spell(*value);
        } else if constexpr (List<T>) {
            Json list = Json::array();
            for (auto& item : value)
                list.push_back(spell(item));
            return list;
        } else if constexpr (Table<T>) {
            Json table = Json::object();
            for (auto& [key, item] : value)
                table[key] = spell(item);
            return table;
        } else {
            WorkspaceWriter inner{paths};
            describe(inner, value);
            const bool isBareName = std::is_same_v<T, WorkState::PassChoice> && inner.object.size() == 1;
            return isBareName ? inner.object.front() : inner.object;
        }
    }
};

/// Refuses a key that it doesn't know, since a misspelt one would silently do nothing.
struct WorkspaceReader {
    static constexpr bool reads = true;
    const Paths& paths;
    const Json& object;
    std::string place;
    std::set<std::string> known;

    static void require(bool holds, const std::string& where, const char* kind)
    {
        if (!holds)
            throw Diagnostic(fmt::format("{} must be {}.", where, kind), "Correct it in a text editor.");
    }

    std::string below(const std::string& key) const { return place.empty() ? key : place + "." + key; }

    template <class T>
    void operator()(const char* key, T& value, const T& /*usual*/ = {})
    {
        known.insert(key);
        if (object.contains(key))
            read(object[key], value, below(key));
    }

    void lines(const char* key, std::string& text)
    {
        if (!object.contains(key) || !object[key].is_array())
            return (*this)(key, text);
        std::vector<std::string> list;
        (*this)(key, list);
        text = join(list, "\n");
    }

    void part(const char* key, const std::function<void(WorkspaceReader&)>& describePart)
    {
        known.insert(key);
        if (object.contains(key))
            readObject(object[key], below(key), describePart);
    }

    void readObject(const Json& json, const std::string& where,
                    const std::function<void(WorkspaceReader&)>& describeIt) const
    {
        require(json.is_object(), where, "an object in braces");
        WorkspaceReader inner{paths, json, where};
        describeIt(inner);
        for (const auto& item : json.items()) {
            if (!inner.known.contains(item.key()))
                throw Diagnostic(fmt::format("A workspace has no key {}.", quote(inner.below(item.key()))),
                                 fmt::format("The keys there are: {}.", join(inner.known, ", ", std::identity())));
        }
    }

    template <class T>
    void read(const Json& json, T& value, const std::string& where) const
    {
        if constexpr (Plain<T>) {
            if constexpr (std::is_same_v<T, bool>)
                require(json.is_boolean(), where, "true or false");
            else if constexpr (std::is_integral_v<T>)
                require(json.is_number_unsigned() && std::in_range<T>(json.get<uint64_t>()), where,
                        "a whole number, 0 or more");
            else if constexpr (std::is_floating_point_v<T>)
                require(json.is_number() && json > 0, where, "a number above 0");
            else
                require(json.is_string(), where, "text in quotes");
            value = json.get<T>();
        } else if constexpr (std::is_same_v<T, Path>) {
            require(json.is_string(), where, "a path in quotes");
            value = paths.read(json.get<std::string>());
        } else if constexpr (Optional<T>) {
            read(json, value.emplace(), where);
        } else if constexpr (List<T>) {
            require(json.is_array(), where, "a list in brackets");
            for (size_t i = 0; i < json.size(); ++i)
                read(json[i], value.emplace_back(), fmt::format("{}[{}]", where, i));
        } else if constexpr (Table<T>) {
            require(json.is_object(), where, "an object in braces");
            for (const auto& item : json.items())
                read(item.value(), value[item.key()], where + "." + printable(item.key()));
        } else {
            const bool isBareName = std::is_same_v<T, WorkState::PassChoice> && json.is_string();
            readObject(isBareName ? Json{{"name", json}} : json, where,
                       [&](WorkspaceReader& inner) { describe(inner, value); });
        }
    }
};

Json parse(const InputFile& file)
{
    if (file.size() > largestFile)
        fail("A workspace can have at most {} MB.", largestFile / 1'000'000);
    try {
        return Json::parse(file.readAll(), [](int depth, Json::parse_event_t, const Json&) {
            if (depth > deepestNesting)
                fail("A workspace is nested at most {} deep.", deepestNesting);
            return true;
        });
    } catch (const Json::exception& error) {
        const std::string_view message = error.what();
        throw Diagnostic(
            fmt::format("The workspace is not valid JSON: {}.", printable(message.substr(message.find(' ') + 1, 300))),
            "Correct it in a text editor, or get the file again.");
    }
}

/// What fits on a line stays on one.
std::string format(const Json& json, size_t indent)
{
    constexpr size_t lineLength = 100;
    const auto plain = [](const Json& value) { return value.dump(-1, ' ', false, Json::error_handler_t::replace); };
    if (!json.is_structured() || json.empty())
        return plain(json);
    std::vector<std::string> items;
    for (const auto& item : json.items())
        items.push_back((json.is_object() ? plain(item.key()) + ": " : "") + format(item.value(), indent + 2));
    std::string inside = join(items, ", ");
    if (indent == 0 || indent + inside.size() > lineLength) {
        const std::string margin = "\n" + std::string(indent, ' ');
        inside = margin + "  " + join(items, "," + margin + "  ") + margin;
    }
    return json.is_object() ? "{" + inside + "}" : "[" + inside + "]";
}

} // namespace

bool isWorkspace(const Path& path)
{
    return lowercase(utf8(path.extension())) == workspaceExtension;
}

Workspace readWorkspace(const Path& path, const Path& samples)
{
    return inFile(utf8(path), [&] {
        const Json json = parse(InputFile(path));
        if (!json.is_object() || !json.contains("axiscope") || !json["axiscope"].is_number_integer())
            throw Diagnostic("This is no workspace: it doesn't state its version, as in \"axiscope\": 2.",
                             "Choose a file that Save Workspace wrote.");
        if (json["axiscope"] < 1 || json["axiscope"] > workspaceVersion)
            throw Diagnostic(fmt::format("The workspace is of version {}, and this Axiscope reads up to version {}.",
                                         json["axiscope"].dump(), workspaceVersion),
                             "Use a newer Axiscope.");
        Workspace workspace;
        const Paths paths(path, samples);
        WorkspaceReader{paths, json}.readObject(json, "", [&](WorkspaceReader& reader) {
            reader.known.insert("axiscope");
            describe(reader, workspace);
        });
        if (workspace.model.empty() && workspace.text.value_or("").empty())
            throw Diagnostic("The workspace names no model.", "Give \"model\" a \"path\" or a \"text\".");
        if (json["axiscope"] == 1)
            upgradeFromVersion1(workspace);
        return workspace;
    });
}

void writeWorkspace(const Workspace& workspace, const Path& path, const Path& samples)
{
    const Paths paths(path, samples);
    WorkspaceWriter writer{paths, {{"axiscope", workspaceVersion}}};
    Workspace described = workspace;
    describe(writer, described);
    writeFile(path, format(writer.object, 0) + "\n");
}

} // namespace axiscope
