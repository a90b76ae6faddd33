#include "core/formats/nnef/export/document_writer.h"

#include "core/formats/nnef/read/tensor_file.h"
#include "core/formats/nnef/read/tokens.h"
#include "core/formats/nnef/save/container_writer.h"
#include "core/support/text.h"
#include "core/support/unique_names.h"

#include <cmath>

namespace axiscope::nnef_format {
namespace {

constexpr auto typeNames = std::to_array<std::string_view>({"scalar", "integer", "logical"});
constexpr auto storedTypes = std::to_array({ElementType::Float32, ElementType::Int32, ElementType::Bool});

std::string withType(std::string_view operation, DataType type)
{
    return fmt::format("{}<{}>", operation, typeNames[static_cast<size_t>(type)]);
}

std::string asIdentifier(std::string name)
{
    std::ranges::replace_if(name, [](char c) { return !isIdentifier(std::string{'_', c}); }, '_');
    if (!isIdentifier(name))
        name.insert(0, name.empty() ? "t" : "_");
    return isKeyword(name) ? name + "_" : name;
}

/// A label names a file, on a system that may ignore case and limits the length.
std::string labelFor(const std::string& identifier, UniqueNames& labels)
{
    constexpr size_t longestLabel = 120;
    return labels.claim(lowercase(identifier.substr(0, longestLabel)));
}

} // namespace

DataType dataTypeOf(ElementType type)
{
    if (!isComputable(type))
        fail("NNEF has no tensors of the type {}.", nameOf(type));
    return isFloat(type) ? DataType::Scalar : (isInteger(type) ? DataType::Integer : DataType::Logical);
}

DocumentWriter::Id DocumentWriter::external(DataType type, const Dims& dims)
{
    return add({{}, withType("external", type), {}, "shape = " + Value::integers(dims).spelled()});
}

DocumentWriter::Id DocumentWriter::constant(const Tensor& value, const std::string& name, const std::string& key)
{
    if (const auto found = known_.find(key); found != known_.end())
        return found->second;
    const DataType type = dataTypeOf(value.type());
    const ElementType stored = storedTypes[static_cast<size_t>(type)];
    if (value.count() == 0)
        fail("NNEF has no empty tensors.");
    if (type == DataType::Integer && value.cast(stored).reals() != value.reals())
        fail("A constant has integers of more than 32 bits.");
    if (value.rank() == 0 && type == DataType::Scalar && std::isfinite(value.as<float>().reals()[0]))
        return add({spellScalar(value.as<float>().reals()[0])});
    if (value.rank() == 0 && type != DataType::Scalar)
        return add(
            {(type == DataType::Integer ? Value(value.integers()[0]) : Value(value.integers()[0] != 0)).spelled()});
    requireStorable(stored, value.dims());
    const Id id =
        add({name.empty() ? stem_ + "_constant" : name,
             withType("variable", type),
             {},
             "shape = " + Value::integers(value.dims()).spelled(),
             value.type() == stored ? value
                                    : Tensor::derived(stored, value.dims(), [value] { return value.transient(); })});
    return key.empty() ? id : known_[key] = id;
}

DocumentWriter::Id DocumentWriter::invoke(const std::string& operation, const std::vector<Id>& inputs,
                                          const Arguments& arguments)
{
    if (operation == "reshape" && statements_[inputs[0]].operation == "reshape")
        return invoke(operation, {statements_[inputs[0]].inputs[0]}, arguments);
    const std::string spelled =
        join(arguments, ", ", [](const auto& argument) { return argument.first + " = " + argument.second.spelled(); });
    const std::string key =
        fmt::format("{}({}, {})", operation, join(inputs, ",", [](Id id) { return std::to_string(id); }), spelled);
    const auto [entry, isNew] = known_.try_emplace(key, statements_.size());
    return isNew ? add({stem_ + "_" + operation.substr(0, operation.find('<')), operation, inputs, spelled})
                 : entry->second;
}

void DocumentWriter::suggest(Id tensor, const std::string& name)
{
    if (isComputed(tensor) && !name.empty() && !std::exchange(statements_[tensor].hasOwnName, true))
        statements_[tensor].name = name;
}

void DocumentWriter::notify(const std::string& notice)
{
    if (std::ranges::count(notices_, notice) == 0)
        notices_.push_back(notice);
}

DocumentWriter::Id DocumentWriter::add(Statement statement)
{
    statements_.push_back(std::move(statement));
    return statements_.size() - 1;
}

std::vector<bool> DocumentWriter::neededFor(const std::vector<Port>& inputs, const std::vector<Port>& outputs) const
{
    std::vector<bool> needed(statements_.size());
    for (const auto* ports : {&inputs, &outputs}) {
        for (const Port& port : *ports)
            needed[port.tensor] = true;
    }
    for (Id id = statements_.size(); id-- > 0;) {
        for (const Id input : statements_[id].inputs)
            needed[input] = needed[input] || needed[id];
    }
    return needed;
}

std::vector<std::string> DocumentWriter::save(const std::vector<Port>& inputs, const std::vector<Port>& outputs,
                                              const Path& path, const Progress& progress)
{
    std::vector<std::string> names(statements_.size());
    UniqueNames identifiers;
    const auto declare = [&](std::string_view role, const std::vector<Port>& ports) {
        return join(ports, ", ", [&](const Port& port) {
            names[port.tensor] = identifiers.claim(asIdentifier(port.name.empty() ? std::string(role) : port.name));
            if (names[port.tensor] != port.name)
                notify(fmt::format("The {} {} is written as {}, since NNEF needs distinct identifiers.", role,
                                   quote(port.name), quote(names[port.tensor])));
            return names[port.tensor];
        });
    };
    std::string text = std::string(canonicalOpening) + declare("input", inputs);
    text += " ) -> ( " + declare("output", outputs) + " )\n{\n";
    const std::vector<bool> needed = neededFor(inputs, outputs);
    std::vector<NewMember> files;
    UniqueNames labels;
    for (Id id = 0; id < statements_.size(); ++id) {
        const Statement& statement = statements_[id];
        if (statement.operation.empty())
            names[id] = statement.name;
        if (statement.operation.empty() || !needed[id])
            continue;
        if (names[id].empty())
            names[id] = identifiers.claim(asIdentifier(statement.name));
        std::vector<std::string> arguments;
        std::ranges::transform(statement.inputs, std::back_inserter(arguments), [&](Id input) { return names[input]; });
        if (statement.operation == "concat")
            arguments = {"[" + join(arguments, ", ") + "]"};
        if (!statement.arguments.empty())
            arguments.push_back(statement.arguments);
        if (statement.stored.isPresent()) {
            const std::string label = labelFor(names[id], labels);
            arguments.push_back(fmt::format("label = '{}'", label));
            files.push_back({label + ".dat", [&] { return tensorFileOf(statement.stored); }});
        }
        text += fmt::format("    {} = {}({});\n", names[id], statement.operation, join(arguments, ", "));
    }
    writeContainer(path, text + "}\n", files, progress);
    return notices_;
}

} // namespace axiscope::nnef_format
