#include "core/workspace/version1.h"

namespace axiscope {
namespace {

void upgrade(WorkState& state, bool isTaught)
{
    // "Search" listed the results of a query, which was not stored.
    static const std::map<std::string, std::string> ids{{"Steps", "steps"},           {"Outline", "outline"},
                                                        {"Search", "outline"},        {"Notes", "notes"},
                                                        {"Playground", "playground"}, {"Window", "window"},
                                                        {"Values", "values"},         {"Attributes", "attributes"},
                                                        {"Heat map", "heat-map"},     {"Table", "value-table"},
                                                        {"Reference", "reference"},   {"Findings", "findings"},
                                                        {"IR text", "text"},          {"Before and after", "change"},
                                                        {"Text diff", "text-diff"},   {"Code", "code"},
                                                        {"Memory", "memory"}};
    std::vector<std::string>& panels = state.view.panels;
    std::erase_if(panels, [](const std::string& title) { return !ids.contains(title); });
    for (std::string& panel : panels)
        panel = ids.at(panel);
    const bool converts = !state.step.pass.empty() || !state.backend.empty();
    state.view.mode = isTaught ? "learn" : converts ? "convert" : "inspect";
    if (!state.view.selected.empty() || !state.view.centre.empty())
        state.view.level = "nodes";
    if (panels.empty())
        return;
    panels.insert(panels.begin(), "graph");
    // A note could count on these, which always stood under the window's picture.
    if (isTaught)
        panels.insert(panels.end(), {"formula", "arithmetic"});
}

} // namespace

void upgradeFromVersion1(Workspace& workspace)
{
    const bool isTaught = workspace.text || workspace.isLesson();
    upgrade(workspace.state, isTaught);
    for (Note& note : workspace.notes) {
        if (note.state)
            upgrade(*note.state, isTaught);
    }
}

} // namespace axiscope
