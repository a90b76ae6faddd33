#include "core/formats/nnef/save/saving.h"

#include "core/formats/nnef/nnef.h"
#include "core/formats/nnef/read/tensor_file.h"
#include "core/formats/nnef/save/container_writer.h"
#include "core/formats/nnef/save/edited_text.h"
#include "core/support/text.h"
#include "core/targets/added_operators.h"
#include "core/targets/legal_source.h"

namespace axiscope::nnef_format {
namespace {

/// The quantization file with the new names. It has the tensors' names in quotes.
std::string renamedQuantization(const std::string& text, const Renaming& names)
{
    std::string result;
    size_t copied = 0;
    for (NnefTokenizer tokens(text); tokens.peek().kind != NnefToken::Kind::End;) {
        const NnefToken token = tokens.take();
        if (token.kind == NnefToken::Kind::String && tokens.sees(":") && names.contains(token.unquoted())) {
            result.append(text, copied, token.span.begin - copied).append('"' + names.at(token.unquoted()) + '"');
            copied = token.span.end;
        }
    }
    return result.append(text, copied);
}

NewMember fileFor(Container container, const InvocationSites& sites, VariableId id, const Tensor& values,
                  bool isQuantized)
{
    const std::string& label = sites.labels.at(id);
    if (std::ranges::count(sites.labels, label, [](const auto& entry) { return entry.second; }) > 1)
        throw Diagnostic(fmt::format("Several variables have the label {}, so none can change alone.", quote(label)),
                         "Give each a label of its own in the text.");
    // This refuses a label that leads out of the model's folder.
    container.open(label + ".dat");
    const Tensor stored = isInteger(values.type()) && !isQuantized ? values.as<int32_t>() : values;
    requireStorable(stored.type(), stored.dims());
    return {utf8(memberPath(label + ".dat")), [=] { return tensorFileOf(stored, isQuantized); }};
}

} // namespace

std::vector<std::string> saveModel(const Container& container, const NnefDocument& document,
                                   const InvocationSites& sites, const Graph& original, const Graph& edited,
                                   const Path& path, const Progress& progress)
{
    const LegalSource legal = legalizeSource(edited, dialect());
    const EditedText written = editedText(document, sites, original, legal.graph);
    std::vector<NewMember> files;
    for (const VariableId id : replacedConstants(original, legal.graph)) {
        const bool isQuantized = std::ranges::any_of(
            original.readers(id), [&](NodeId reader) { return original.node(reader).op.name() == decodingType; });
        if (sites.labels.contains(id))
            files.push_back(fileFor(container, sites, id, *legal.graph.constant(id), isQuantized));
    }
    for (const auto& [name, member] : container.members()) {
        if (name == quantizationFileName)
            files.push_back({name, [text = renamedQuantization(member.readAll(), written.newNames)] { return text; }});
        else if (std::ranges::count(files, name, &NewMember::name) == 0)
            files.push_back({name, std::bind_front(&Member::readAll, member), member.file});
    }
    writeContainer(path, written.text, files, progress);
    return legal.notices;
}

} // namespace axiscope::nnef_format
