#include "app/commands/code_commands.h"

#include "app/tab/panels.h"
#include "core/lowering/kept_operators.h"
#include "core/model/counterparts.h"
#include "views/canvas/canvas.h"
#include "views/dialogs/code_dialog.h"
#include "views/panels/memory_panel.h"
#include "views/qt_text.h"
#include "views/widgets.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QLabel>
#include <QPushButton>
#include <QSpinBox>

namespace axiscope {

CodeCommands::CodeCommands(Document& document, Canvas& canvas, Panels& panels, QObject* parent)
    : QObject(parent),
      document_(document),
      canvas_(canvas),
      panels_{new CodePanel, new MemoryPanel},
      textureSize_(newTextureSizeBox()),
      generating_(new Job(tr("Generating code"), this))
{
    panels.add("code", tr("Code"), panels_[0], PanelPlace::Below);
    panels.add("memory", tr("Memory"), panels_[1], PanelPlace::Below);
    for (GeneratedPanel* panel : panels_) {
        panel->bar()->insertWidget(0, newChooser(false));
        connect(panel, &GeneratedPanel::shown, this, &CodeCommands::generateIfShown);
        connect(panel, &GeneratedPanel::nodeChosen, this, &CodeCommands::goTo);
        connect(generating_, &Job::failed, panel, &GeneratedPanel::showObstacle);
    }
    auto* exporting = new QPushButton(tr("Export…"));
    panels_[0]->bar()->addWidget(textureSize_);
    panels_[0]->bar()->addWidget(exporting);
    textureSize_->hide();
    connect(exporting, &QPushButton::clicked, this, [this] { askToExport(shownTarget()); });
    connect(textureSize_, &QSpinBox::valueChanged, this, [this](int size) {
        options_.maxTextureSize = size;
        prepareFor(document_.pipeline()->backend);
    });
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

QWidget* CodeCommands::newStepsChooser()
{
    auto* row = new QWidget;
    auto* line = new QHBoxLayout(row);
    line->setContentsMargins(10, 4, 10, 4);
    QLabel* label = plainLabel(tr("Go on to code"), "muted");
    label->setWordWrap(false);
    line->addWidget(label);
    line->addWidget(newChooser(true), 1);
    choosers_.back()->setObjectName("stepsBackend");
    return row;
}

QComboBox* CodeCommands::newChooser(bool offersNone)
{
    auto* chooser = choosers_.emplace_back(new QComboBox);
    chooser->setObjectName("backend");
    chooser->setAccessibleName(tr("Backend"));
    chooser->setToolTip(tr("The backend's own passes are added to the steps."));
    if (offersNone)
        chooser->addItem(tr("No"), QString());
    for (const Target& target : document_.toolbox().targets) {
        if (target.backend)
            chooser->addItem(qt(target.title), qt(target.name));
    }
    connect(chooser, &QComboBox::activated, this,
            [this, chooser] { prepareFor(chooser->currentData().toString().toStdString()); });
    return chooser;
}

const Target& CodeCommands::shownTarget() const
{
    const std::string& chosen = document_.pipeline()->backend;
    return document_.toolbox().target(chosen.empty() ? "fallback" : chosen);
}

void CodeCommands::prepareFor(const std::string& backend)
{
    document_.changePipeline([&](Pipeline& pipeline) {
        pipeline.prepareFor(backend, document_.toolbox().backendPasses(backend, options_));
    });
}

void CodeCommands::showChoice()
{
    for (QComboBox* chooser : choosers_) {
        const int chosen = chooser->findData(qt(document_.pipeline()->backend));
        chooser->setCurrentIndex(chosen >= 0 ? chosen : chooser->findData(qt(shownTarget().name)));
    }
    textureSize_->setVisible(shownTarget().usesTextures);
    generateIfShown();
}

void CodeCommands::askToExport(const Target& target)
{
    auto* dialog = new CodeDialog(target, options_, canvas_.window());
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    connect(dialog, &QDialog::accepted, this, [this, dialog, target] {
        options_ = dialog->options();
        textureSize_->setValue(static_cast<int>(options_.maxTextureSize));
        Q_EMIT exportRequested(target, options_);
    });
    dialog->open();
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
    const auto work = [basis, backend = shownTarget().backend, options = options_](const Progress& progress) {
        const Graph optimized = runPasses(basis.analysis->canonical, basis.pipeline->chosenPasses(), progress);
        const Graph prepared = code::prepare(withKeptLowered(optimized), backend->passes(options), progress);
        return std::make_shared<const code::Generated>(code::generate(*backend, prepared, options, progress));
    };
    generating_->start(work, [this](const std::shared_ptr<const code::Generated>& generated) {
        generated_ = generated;
        for (GeneratedPanel* panel : panels_)
            panel->showCode(generated);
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
