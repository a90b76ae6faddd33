#include "app/comparison/comparison_slot.h"

#include "app/document/document.h"
#include "app/document/file_watch.h"
#include "core/compare/dump.h"
#include "core/formats/open.h"

namespace axiscope {

bool ComparisonSlot::TabState::operator==(const TabState& other) const
{
    const auto tied = [](const TabState& state) {
        const auto& [inputs, outputs, signature, weights, keptOperators] = state.reading;
        return std::tie(state.path, state.bindings, state.model, state.edits, inputs, outputs, signature, weights,
                        keptOperators);
    };
    return tied(*this) == tied(other);
}

ComparisonSlot::ComparisonSlot(const Toolbox& toolbox, QObject* parent)
    : QObject(parent), toolbox_(toolbox), reading_(new Job(tr("Opening"), this)), watch_(new FileWatch(this))
{
    connect(reading_, &Job::failed, this, &ComparisonSlot::refuse);
    connect(reading_, &Job::stopped, this, &ComparisonSlot::contentChanged);
    connect(watch_, &FileWatch::changed, this, [this] {
        hasChangedOnDisk_ = true;
        Q_EMIT sourceChanged();
    });
}

void ComparisonSlot::hold(const SlotSource& source)
{
    if (source_.tab != nullptr)
        source_.tab->disconnect(this);
    source_ = source;
    if (Document* tab = source_.tab) {
        for (const auto changed : {&Document::adjusted, &Document::saved, &Document::reloaded, &Document::opened})
            connect(tab, changed, this, &ComparisonSlot::sourceChanged);
        connect(tab, &QObject::destroyed, this, &ComparisonSlot::sourceChanged, Qt::QueuedConnection);
    }
    read();
}

ComparisonSlot::TabState ComparisonSlot::presentTabState() const
{
    const Document* tab = source_.tab;
    if (tab == nullptr)
        return {source_.path, source_.bindings, source_.reading};
    const std::shared_ptr<const Model>& model = tab->analysis().model;
    if (!tab->hasEditsNotInFile())
        return {tab->path(), tab->bindings(), model->options};
    return {tab->path(), tab->bindings(), model->options, model, tab->edits()};
}

void ComparisonSlot::read()
{
    tabState_ = presentTabState();
    source_ = {tabState_.path, tabState_.bindings, tabState_.reading, source_.tab};
    content_ = {};
    problem_.clear();
    hasChangedOnDisk_ = false;
    const auto work = [state = tabState_, saved = tabState_.model ? source_.tab->editsInFile() : std::vector<Edit>(),
                       formats = toolbox_.formats](const Progress& progress) -> Content {
        if (state.model != nullptr)
            return {{state.model, state.bindings, state.edits}, saved};
        return inFile(utf8(state.path), [&]() -> Content {
            if (compare::isDump(state.path, formats))
                return {.dump = std::make_shared<const NamedTensors>(compare::readDump(state.path))};
            return {{openModel(state.path, formats, state.reading, progress), state.bindings}};
        });
    };
    if (!isEmpty()) {
        watch_->watch(source_.path);
        reading_->start(work, [this](const Content& content) {
            content_ = content;
            Q_EMIT contentChanged();
        });
    }
    Q_EMIT contentChanged();
}

bool ComparisonSlot::isReading() const
{
    return reading_->isRunning();
}

void ComparisonSlot::refuse(const QString& problem)
{
    content_ = {};
    problem_ = problem;
    Q_EMIT contentChanged();
    Q_EMIT failed(problem);
}

} // namespace axiscope
