#include "core/reference/operator_help.h"

#include "core/composites/catalogue.h"
#include "core/support/resources.h"
#include "core/support/text.h"

#include <fmt/core.h>

#include <cctype>
#include <map>

namespace axiscope {
namespace {

/// "tf.nn.max_pool", "MaxPool3D" and "MaxPoolV2" all give "maxpool".
std::string stemOf(std::string_view type)
{
    std::string name(type.substr(type.find_last_of(".:") + 1));
    for (const std::string_view ending : {"Function", "V1", "V2", "V3", "ND"}) {
        if (name.ends_with(ending))
            name.resize(name.size() - ending.size());
    }
    for (const char* dimensions : {"1D", "2D", "3D"}) {
        const size_t place = name.find(dimensions);
        if (place != std::string::npos && std::islower(static_cast<unsigned char>(name[place + 2])) == 0)
            name.erase(place, 2);
    }
    std::erase(name, '_');
    return lowercase(name);
}

struct OperatorReference {
    struct Entry {
        OperatorHelp help;
        std::map<std::string, std::string, std::less<>> remarks;
    };
    std::vector<Entry> entries;
    /// By "dialect:Name" or by stem.
    std::map<std::string, size_t> index;

    OperatorReference()
    {
        add(resource("reference/operators.txt"));
        add(resource("reference/onnxruntime.txt"));
        add(resource("reference/tflite.txt"));
        for (const composites::OperatorDefinition& definition : composites::definitions())
            add(definition.reference);
        add(resource("reference/pytorch.txt"), true);
    }

    /// With `extends`, an entry that has the title of an earlier one adds to that.
    void add(std::string_view text, bool extends = false)
    {
        size_t present = 0;
        for (const std::string& line : split(text, '\n')) {
            if (line.empty() || line.starts_with('#'))
                continue;
            const size_t colon = line.find(": ");
            if (line.starts_with("== ")) {
                const std::string title = line.substr(3, colon - 3);
                const auto titleOf = [](const Entry& entry) { return entry.help.title; };
                present = extends ? std::ranges::find(entries, title, titleOf) - entries.begin() : entries.size();
                if (present == entries.size())
                    entries.push_back({{title}});
                for (const std::string& name : split(line.substr(colon + 2), ' '))
                    index.emplace(name.find(':') == std::string::npos ? stemOf(name) : name, present);
            } else if (entries[present].help.text.empty()) {
                entries[present].help.text = line;
            } else if (line.starts_with("> ")) {
                entries[present].help.formula = line.substr(2);
            } else {
                entries[present].remarks[line.substr(0, colon)] = line.substr(colon + 2);
            }
        }
    }
};

} // namespace

OperatorHelp helpFor(std::string_view dialect, std::string_view type)
{
    static const OperatorReference reference;
    auto found = reference.index.find(fmt::format("{}:{}", dialect, type));
    if (found == reference.index.end() && type.ends_with('_'))
        found = reference.index.find(fmt::format("{}:{}", dialect, type.substr(0, type.size() - 1)));
    if (found == reference.index.end())
        found = reference.index.find(stemOf(type));
    if (found == reference.index.end())
        return {};
    const OperatorReference::Entry& entry = reference.entries[found->second];
    OperatorHelp help = entry.help;
    if (const auto remark = entry.remarks.find(dialect); remark != entry.remarks.end())
        help.remark = remark->second;
    return help;
}

} // namespace axiscope
