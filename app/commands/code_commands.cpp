#include "app/commands/code_commands.h"

#include "app/commands/export_commands.h"
#include "app/panels/panels.h"
#include "core/model/counterparts.h"
#include "views/canvas/canvas.h"
#include "views/convert/memory_panel.h"
#include "views/dialogs/export_dialog.h"
#include "views/qt_text.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QSpinBox>

namespace axiscope {

CodeCommands::CodeCommands(Document& document, Canvas& canvas, Panels& panels, ExportCommands& exports, QObject* parent)
    : QObject(parent),
      document_(document),
      canvas_(canvas),
      exports_(exports),
      panels_{new CodePanel, new MemoryPanel},
      textureSize_(newTextureSizeBox()),
      generating_(new Job(tr("Generating code"), this))
{
    panels.add("code", tr("Code"), panels_[0], PanelPlace::Below);
    panels.add("memory", tr("Memory"), panels_[1], PanelPlace::Below);
    for (GeneratedPanel* panel : panels_) {
        panel->bar()->insertWidget(0, newChooser());
        connect(panel, &GeneratedPanel::shown, this, &CodeCommands::generateIfShown);
        connect(panel, &GeneratedPanel::nodeChosen, this, &CodeCommands::goTo);
        connect(generating_, &Job::failed, panel, &GeneratedPanel::showObstacle);
    }
    panels_[0]->bar()->addWidget(textureSize_);
    textureSize_->hide();
    connect(textureSize_, &QSpinBox::valueChanged, this, [this](int size) {
        ExportOptions options = exports_.options();
        options.maxTextureSize = size;
        exports_.setOptions(options);
    });
    connect(&exports, &ExportCommands::optionsChanged, this,
            [this] { textureSize_->setValue(static_cast<int>(exports_.options().maxTextureSize)); });
    connect(generating_, &Job::stopped, this, [this] {
        basis_ = {};
        Q_EMIT generating_->failed(tr("Generating the code was cancelled. It starts again at the next step or edit."));
    });
    for (const auto changed : {&Document::opened, &Document::historyChanged})
        connect(&document, changed, this, &CodeCommands::showChoice);
    connect(&document, &Document::snapshotChanged, this, &CodeCommands::generateIfShown);
    connect(&canvas, &Canvas::selectionChanged, this, &CodeCommands::showSelection);
    connect(&canvas, &Canvas::sceneChanged, this, &CodeCommands::showSelection);
}

QComboBox* CodeCommands::newChooser()
{
    auto* chooser = choosers_.emplace_back(new QComboBox);
    chooser->setObjectName("backend");
    chooser->setAccessibleName(tr("Backend"));
    chooser->setToolTip(tr("Choosing a backend makes it the target, and adds its passes to the steps."));
    for (const Target& target : document_.toolbox().targets) {
        if (target.backend)
            chooser->addItem(qt(target.title), qt(target.name));
    }
    connect(chooser, &QComboBox::activated, this, [this, chooser] {
        exports_.choose(document_.toolbox().target(chooser->currentData().toString().toStdString()));
    });
    return chooser;
}

const Target& CodeCommands::shownTarget() const
{
    const std::string& chosen = document_.pipeline()->backend;
    const QComboBox* all = choosers_.front();
    return document_.toolbox().target(chosen.empty() ? all->itemData(all->count() - 1).toString().toStdString()
                                                     : chosen);
}

void CodeCommands::showChoice()
{
    for (QComboBox* chooser : choosers_)
        chooser->setCurrentIndex(chooser->findData(qt(shownTarget().name)));
    textureSize_->setVisible(shownTarget().usesTextures);
    generateIfShown();
}

void CodeCommands::generateIfShown()
{
    if (!document_.isOpen() || document_.isPreviewing() || std::ranges::none_of(panels_, &QWidget::isVisible))
        return;
    const Basis basis{document_.sharedAnalysis(), document_.pipeline()};
    if (std::exchange(basis_, basis) == basis)
        return showSelection();
    // Another model's nodes must not be matched with the old code's.
    generated_ = nullptr;
    const auto work = [exporter = document_.exporter(), request = ExportRequest{shownTarget(), exports_.options()}](
                          const Progress& progress) { return exporter.preview(request, progress); };
    generating_->start(work, [this](const Exporter::Preview& preview) {
        generated_ = preview.generated;
        for (GeneratedPanel* panel : panels_)
            panel->showCode(generated_, qt(preview.fixed));
        showSelection();
    });
}

void CodeCommands::showSelection()
{
    const ModelSnapshot snapshot = canvas_.shownSnapshot();
    if (!generated_ || snapshot.isEmpty() || std::ranges::none_of(panels_, &QWidget::isVisible))
        return;
    const Node* selected = snapshot.graph().find(canvas_.selection().node);
    const auto nodes = selected != nullptr ? counterpartsOf(*selected, generated_->plan.graph) : std::vector<NodeId>();
    for (GeneratedPanel* panel : panels_)
        panel->select(nodes);
}

void CodeCommands::goTo(NodeId planned)
{
    const ModelSnapshot snapshot = canvas_.shownSnapshot();
    if (!generated_ || snapshot.isEmpty())
        return;
    if (const auto nodes = counterpartsOf(generated_->plan.graph.node(planned), snapshot.graph()); !nodes.empty())
        canvas_.goTo(NodePlace::of(snapshot.graph().node(nodes.front())));
}

} // namespace axiscope
