#include "app/workspace/playground.h"

#include "app/document/document.h"
#include "app/workspace/work_states.h"
#include "app/workspace/workspace_commands.h"
#include "core/formats/axir/axir.h"
#include "views/teaching/playground_panel.h"

namespace axiscope {

Playground::Playground(Document& document, WorkspaceCommands& workspace, WorkStates& states, QObject* parent)
    : QObject(parent),
      document_(document),
      workspace_(workspace),
      panel_(new PlaygroundPanel(document.toolbox().dialects))
{
    panel_->showText(workspace.workspace().text.value());
    showEdits();
    connect(&document, &Document::snapshotChanged, this, &Playground::showEdits);
    connect(&workspace, &WorkspaceCommands::recovered, this, [this, &states] {
        edits_.clear();
        panel_->showText(workspace_.workspace().text.value());
        states.showAsMuchAsFits();
    });
    connect(panel_, &PlaygroundPanel::modelChanged, this,
            [this, &states](const std::shared_ptr<const Model>& model, const std::string& text, bool isTyped) {
                // The edits have become part of the text.
                const bool hadEdits = !std::exchange(edits_, {}).empty();
                workspace_.change([&](Workspace& changed) { changed.text = text; }, isTyped || hadEdits);
                document_.replace([model](const Progress&) { return Opening{model}; });
                if (!isTyped)
                    states.goToNode("#0");
                states.showAsMuchAsFits();
            });
}

void Playground::showEdits()
{
    if (document_.isUpdating() || document_.isPreviewing() || edits_ == document_.edits())
        return;
    edits_ = document_.edits();
    panel_->showText(edits_.empty() ? workspace_.workspace().text.value()
                                    : axir::print(document_.analysis().source, {.header = false}));
}

} // namespace axiscope
