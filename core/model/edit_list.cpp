#include "core/model/edit_list.h"

#include "core/edits/edit_text.h"
#include "core/model/window_subject.h"
#include "core/support/text.h"

namespace axiscope {
namespace {

std::string spellSetting(const SlidingNode& sliding, WindowSetting setting)
{
    if (setting == WindowSetting::OutputSize)
        return spellShape(sliding.placed.output);
    const WindowChange present = sliding.setting(setting);
    const auto* padding = std::get_if<PaddingChoice>(&present.value);
    if (padding == nullptr || padding->rule != PaddingRule::Explicit)
        return present.toString();
    return join(sequence(0, sliding.rank()), " ", [&](size_t axis) {
        return fmt::format("{} ({}, {})", sliding.placed.names[axis], padding->before[axis], padding->after[axis]);
    });
}

/// What the edit's setting is in this model, or empty if it has none.
std::string settingIn(const std::shared_ptr<const Analysis>& analysis, const Edit& edit)
{
    const Node* node = analysis->source.find(edit.node);
    const Variable* variable = analysis->source.find(edit.variable);
    if (std::holds_alternative<Rename>(edit.action))
        return node != nullptr ? node->name : variable != nullptr ? variable->name : "";
    if (node == nullptr)
        return variable != nullptr && variable->declared && variable->declared->shape &&
                       std::holds_alternative<DeclareShape>(edit.action)
                   ? spellShape(*variable->declared->shape)
                   : "";
    if (const auto* change = std::get_if<WindowChange>(&edit.action)) {
        if (const auto subject = WindowSubject::of(ModelSnapshot(analysis), *node);
            subject && subject->sliding.hasAmounts)
            return spellSetting(subject->sliding, change->setting);
    }
    const Attributes attributes = attributesOf(node->op);
    const AttributeValue* value = findAttribute(attributes, attributeOf(edit.action));
    return value != nullptr ? displayAttribute(*value) : "";
}

std::string describeChange(const std::shared_ptr<const Analysis>& unedited,
                           const std::shared_ptr<const Analysis>& edited, const Edit& edit)
{
    if (const auto* way = std::get_if<MovePadding>(&edit.action))
        return *way == MovePadding::Out ? "padding moved into a Pad" : "Pad merged into the window";
    if (std::holds_alternative<Bypass>(edit.action))
        return "bypassed";
    if (std::holds_alternative<ReplaceValues>(edit.action))
        return "values replaced";
    if (std::holds_alternative<Rewire>(edit.action))
        return "rewired";
    const std::string before = settingIn(unedited, edit);
    std::string after = settingIn(edited, edit);
    if (after.empty())
        after = valueTextOf(edit.action).value();
    return fmt::format("{}: {} → {}", attributeOf(edit.action), before.empty() ? "not set" : before,
                       after.empty() ? "not set" : after);
}

} // namespace

std::vector<ListedEdit> listEdits(const std::shared_ptr<const Analysis>& unedited,
                                  const std::shared_ptr<const Analysis>& edited, const std::vector<Edit>& edits)
{
    std::vector<ListedEdit> list;
    std::map<std::tuple<NodeId, VariableId, std::string>, size_t> places;
    for (size_t i = 0; i < edits.size(); ++i) {
        const Edit& edit = edits[i];
        const auto [place, isNew] =
            places.try_emplace({edit.node, edit.variable, attributeOf(edit.action)}, list.size());
        if (isNew)
            list.push_back({edit.node});
        list[place->second].indices.insert(i);
    }
    for (ListedEdit& listed : list) {
        const Edit& last = edits[*listed.indices.rbegin()];
        listed.subject = "a node that is gone";
        for (const Graph* graph : {&unedited->source, &edited->source}) {
            if (const Node* node = graph->find(last.node))
                listed.subject = labelOf(*node);
            else if (const Variable* variable = graph->find(last.variable))
                listed.subject = printable(variable->name);
        }
        listed.change = printable(describeChange(unedited, edited, last));
    }
    return list;
}

} // namespace axiscope
