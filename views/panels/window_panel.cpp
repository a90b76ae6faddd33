#include "views/panels/window_panel.h"

#include "core/diagram/labels.h"
#include "core/model/named_problems.h"
#include "core/model/window_subject.h"
#include "core/sliding/explanations.h"
#include "core/sliding/receptive_field.h"
#include "core/support/text.h"
#include "views/qt_text.h"
#include "views/widgets.h"
#include "views/work/job.h"
#include "views/workbench/channel_chooser.h"
#include "views/workbench/export_button.h"
#include "views/workbench/spelling_list.h"
#include "views/workbench/window_picture.h"
#include "views/workbench/window_settings.h"
#include "views/workbench/window_tools.h"

#include <QBoxLayout>
#include <QLabel>
#include <QPushButton>
#include <QScrollArea>

namespace axiscope {
namespace {

void showText(QLabel* label, const QString& text)
{
    label->setText(text);
    label->setVisible(!text.isEmpty());
}

QLabel* smallLabel(const char* name, const char* role = "")
{
    QLabel* label = plainLabel({}, role);
    label->setObjectName(name);
    label->setFont(Theme::font(12));
    return label;
}

void fillBox(QWidget* box, std::initializer_list<QWidget*> widgets)
{
    box->setProperty("role", "box");
    auto* column = new QVBoxLayout(box);
    column->setContentsMargins(10, 9, 10, 9);
    column->setSpacing(4);
    for (QWidget* widget : widgets)
        column->addWidget(widget);
}

WindowChanges forOrigin(const WindowSubject& subject, WindowChanges changes)
{
    for (WindowChange& change : changes)
        change = subject.forOrigin(change);
    return changes;
}

bool pads(const SlidingNode& sliding)
{
    return std::ranges::any_of(sequence(0, sliding.rank()), [&](size_t axis) {
        return sliding.stated(axis).before != 0 || sliding.stated(axis).after != 0;
    });
}

} // namespace

WindowPanel::WindowPanel(QWidget* parent)
    : QWidget(parent),
      loading_(new Job(tr("Reading the window's values"), this)),
      tracing_(new Job(tr("Tracing the receptive field"), this)),
      hint_(plainLabel(tr("Select a convolution, a pooling or a Pad to see its window and change its padding."),
                       "muted")),
      content_(new QWidget),
      channels_(new ChannelChooser),
      picture_(new WindowPicture),
      tools_(new WindowTools(*picture_, [this] { return slide(); })),
      details_(new QWidget),
      remarks_(smallLabel("windowRemarks", "muted")),
      caveat_(smallLabel("savingCaveat", "muted")),
      problem_(smallLabel("windowProblem", "problem")),
      formulaBox_(new QFrame),
      generalFormula_(smallLabel("generalFormula", "muted")),
      formulas_(smallLabel("formulas")),
      largeFormulas_(smallLabel("largeFormulas")),
      formulaNotes_(smallLabel("formulaNotes", "muted")),
      settings_(new WindowSettings),
      fieldBox_(new QFrame),
      field_(smallLabel("receptiveField")),
      spellings_(new SpellingList)
{
    formulas_->setFont(Theme::codeFont(12));
    largeFormulas_->setFont(Theme::font(22));
    auto* fieldTitle = new QLabel(tr("Receptive field"));
    fieldTitle->setFont(Theme::font(12, QFont::DemiBold));
    fillBox(formulaBox_, {generalFormula_, formulas_, largeFormulas_, formulaNotes_});
    fillBox(fieldBox_, {fieldTitle, field_});

    auto* details = new QVBoxLayout(details_);
    details->setContentsMargins({});
    details->addWidget(settings_);
    details->addLayout(buildCommands());
    for (QWidget* widget : std::initializer_list<QWidget*>{remarks_, fieldBox_, spellings_})
        details->addWidget(widget);
    auto* column = new QVBoxLayout(content_);
    column->setContentsMargins({});
    for (QWidget* widget :
         std::initializer_list<QWidget*>{tools_, caveat_, channels_, picture_, problem_, formulaBox_, details_})
        column->addWidget(widget, widget == picture_ ? 1 : 0);
    auto* outer = new QVBoxLayout(this);
    outer->setContentsMargins(12, 8, 12, 12);
    outer->addWidget(hint_);
    outer->addWidget(content_);
    outer->addStretch(1);
    for (QWidget* widget : std::initializer_list<QWidget*>{content_, fieldBox_})
        widget->hide();
    connectParts();
}

void WindowPanel::setLarge(bool isLarge)
{
    if (std::exchange(isLarge_, isLarge) == isLarge)
        return;
    auto* column = static_cast<QVBoxLayout*>(content_->layout());
    column->removeWidget(tools_);
    column->insertWidget(isLarge ? column->indexOf(details_) : 0, tools_);
    auto* outer = static_cast<QVBoxLayout*>(layout());
    outer->setStretchFactor(content_, isLarge ? 1 : 0);
    outer->setStretch(outer->count() - 1, isLarge ? 0 : 1);
    setRole(formulaBox_, isLarge ? "" : "box");
    for (QLabel* label : {generalFormula_, largeFormulas_, formulaNotes_})
        label->setAlignment(isLarge ? Qt::AlignCenter : Qt::AlignLeft);
    // A small picture's height follows its width, so a scroll bar that came and went could do so without end.
    if (auto* area = qobject_cast<QScrollArea*>(parentWidget() == nullptr ? nullptr : parentWidget()->parentWidget()))
        area->setVerticalScrollBarPolicy(isLarge ? Qt::ScrollBarAsNeeded : Qt::ScrollBarAlwaysOn);
    tools_->setLarge(isLarge);
    picture_->setLarge(isLarge);
    refresh();
}

void WindowPanel::setParts(const QStringList& ids)
{
    tools_->setParts(ids);
}

QStringList WindowPanel::parts() const
{
    return tools_->parts();
}

bool WindowPanel::shows(const char* part) const
{
    return !isLarge_ || parts().contains(part);
}

QLayout* WindowPanel::buildCommands()
{
    auto* row = new QHBoxLayout;
    const auto add = [&](const char* name, const QString& text, const QString& tip) {
        auto* button = new QPushButton(text);
        button->setObjectName(name);
        button->setToolTip(tip);
        button->setFont(Theme::font(12));
        button->setMinimumWidth(1);
        row->addWidget(button);
        return button;
    };
    applyToOthers_ = add("applyToOthers", tr("Apply to others…"), tr("Make the same change to other nodes"));
    moveOut_ = add("movePaddingOut", tr("Move into a Pad"), tr("Move the padding out into a Pad node before this one"));
    moveIn_ = add("movePaddingIn", tr("Merge the Pad"), tr("Move the Pad's padding into the window that reads it"));
    connect(applyToOthers_, &QPushButton::clicked, this, &WindowPanel::applyToOthers);
    connect(moveOut_, &QPushButton::clicked, this,
            [this] { Q_EMIT movePaddingOutRequested(std::vector(subject_->origins)); });
    connect(moveIn_, &QPushButton::clicked, this,
            [this] { Q_EMIT movePaddingInRequested(std::vector(subject_->takers)); });
    return row;
}

void WindowPanel::connectParts()
{
    connect(tools_, &WindowTools::changed, this, [this] { refresh(); });
    connect(&tools_->exportButton(), &ExportButton::written, this, &WindowPanel::noticed);
    connect(&tools_->exportButton(), &ExportButton::failed, this, &WindowPanel::failed);
    connect(channels_, &ChannelChooser::changed, this, [this] { showWindow(subject_->sliding, true); });
    connect(settings_, &WindowSettings::changeChosen, this, &WindowPanel::choose);
    connect(settings_, &WindowSettings::failed, this, &WindowPanel::failed);
    connect(picture_, &WindowPicture::paddingChosen, this, [this](const Dims& before, const Dims& after) {
        if (!subject_)
            return;
        WindowSubject changed = *subject_;
        changed.sliding = changed.sliding.withPadding(before, after);
        // What was dragged stays in sight until the document has caught up.
        if (std::exchange(beforeDrag_, nullptr)) {
            subject_ = std::make_shared<const WindowSubject>(changed);
            values_ = nullptr;
            refresh();
        }
        choose({changed.sliding.setting(WindowSetting::Padding)});
    });
    connect(picture_, &WindowPicture::paddingDragged, this, [this](const Dims& before, const Dims& after) {
        const auto subject = beforeDrag_ = beforeDrag_ ? beforeDrag_ : subject_;
        const SlidingNode dragged = subject->sliding.withPadding(before, after);
        showWindow(dragged, true);
        Q_EMIT changePreviewed(subject->origins, forOrigin(*subject, {dragged.setting(WindowSetting::Padding)}));
    });
    connect(picture_, &WindowPicture::dragCancelled, this, [this] {
        if (!beforeDrag_)
            return;
        subject_ = std::exchange(beforeDrag_, nullptr);
        refresh();
        Q_EMIT previewCancelled();
    });
    connect(loading_, &Job::failed, this, [this](const QString& message) {
        valuesNote_ = message;
        showRemarks();
    });
}

bool WindowPanel::showNode(const ModelSnapshot& snapshot, NodeId node)
{
    const Node* shown = snapshot.isEmpty() ? nullptr : snapshot.graph().find(node);
    const auto subject = shown == nullptr ? std::nullopt : WindowSubject::of(snapshot, *shown);
    const bool isSameNode = subject && subject_ && shown->origin == shown_.origin;
    if (!isSameNode) {
        picture_->cancelDrag();
        changedSettings_.clear();
    }
    if (!subject || !subject_ || !subject->sliding.node.op.isIdenticalTo(subject_->sliding.node.op) || !isSameNode) {
        values_ = nullptr;
        loading_->cancel();
    }
    subject_ = subject ? std::make_shared<const WindowSubject>(*subject) : nullptr;
    hint_->setVisible(!subject);
    content_->setVisible(subject.has_value());
    if (!subject) {
        tracing_->cancel();
        return false;
    }
    shown_ = *shown;
    shown_.problem = problemOf(snapshot, *shown);
    showText(caveat_, qt(snapshot.analysis().model->format.savingCaveat()));
    const bool isOwnOrigin = subject->origins.empty() || subject->origins.front() == node;
    origin_ = isOwnOrigin ? QString() : qt(placeOf(snapshot.analysis().source.node(subject->origins.front())));
    if (!isSameNode)
        fieldBox_->hide();
    refresh(isSameNode);
    return true;
}

void WindowPanel::setTrace(std::shared_ptr<const Trace> trace)
{
    trace_ = std::move(trace);
    values_ = nullptr;
    loading_->cancel();
    refresh();
}

void WindowPanel::conceal(std::set<VariableId> variables)
{
    if (variables == concealed_)
        return;
    concealed_ = std::move(variables);
    refresh();
}

void WindowPanel::showEvent(QShowEvent* /*event*/)
{
    startJobs();
}

bool WindowPanel::concealsInput() const
{
    return concealed_.contains(shown_.input(0)) || concealed_.contains(subject_->sliding.node.input(0));
}

bool WindowPanel::concealsOutput() const
{
    return concealsInput() || concealed_.contains(shown_.output()) ||
           concealed_.contains(subject_->sliding.node.output());
}

void WindowPanel::refresh(bool isSameNode)
{
    if (!subject_)
        return;
    const SlidingNode& sliding = subject_->sliding;
    showText(problem_, shown_.problem && !concealsOutput() ? qt(shown_.problem->cause) : QString());
    valuesNote_.clear();
    showRemarks();
    if (beforeDrag_)
        return;
    channels_->setValues(concealsOutput() ? nullptr : values_);
    showWindow(sliding, isSameNode);
    settings_->setEnabled(!subject_->origins.empty());
    spellings_->showSpellings(concealsOutput() ? std::vector<Spelling>() : spellingsOf(sliding));
    showCommands();
    startJobs();
}

void WindowPanel::showWindow(const SlidingNode& sliding, bool isSameNode)
{
    const auto values = beforeDrag_ || concealsOutput() ? nullptr : values_;
    // A transposed window's ground is its output.
    const bool isHidden =
        concealsInput() || (concealsOutput() && sliding.placed.transposed) || (!sliding.hasAmounts && !values);
    picture_->setVisible(!isHidden);
    tools_->showWindow(qt(shortLabelOf(shown_)), !isHidden, values != nullptr);
    details_->setVisible(shows("settings") || isHidden);
    picture_->setContent({values ? values->window() : DrawnWindow(sliding),
                          values,
                          channels_->channels(),
                          tools_->prefersNumbers(),
                          concealsOutput(),
                          {},
                          shows("arithmetic")},
                         !subject_->origins.empty(), isSameNode);
    showFormula(sliding);
    settings_->showNode(sliding, concealsOutput());
}

void WindowPanel::showFormula(const SlidingNode& sliding)
{
    SizeFormula formula = sizeFormulaOf(sliding, concealsOutput());
    const auto withoutAxis = [](const std::string& line) { return line.substr(line.find(": ") + 2); };
    if (isLarge_ && !formula.axes.empty() &&
        std::ranges::count(formula.axes, withoutAxis(formula.axes.front()), withoutAxis) == std::ssize(formula.axes))
        formula.axes = {withoutAxis(formula.axes.front())};
    formulaBox_->setVisible(shows("formula"));
    generalFormula_->setText(qt(formula.general));
    showText(formulas_, concealsInput() || isLarge_ ? QString() : qt(join(formula.axes, "\n")));
    showText(largeFormulas_, concealsInput() || !isLarge_ ? QString() : qt(join(formula.axes, "\n")));
    showText(formulaNotes_, qt(join(formula.notes, " ")));
}

void WindowPanel::showRemarks()
{
    if (!subject_)
        return;
    const SlidingNode& sliding = subject_->sliding;
    QStringList remarks;
    if (!sliding.hasAmounts)
        remarks << tr("The model computes this Pad's amounts, so they are drawn only after a run.");
    else if (subject_->origins.empty())
        remarks << tr("A pass made this node, so the file has nothing to change for it.");
    else if (!origin_.isEmpty())
        remarks << tr("Changes go to the file's %1.").arg(origin_);
    if (const auto& pad = subject_->padBefore) {
        const std::string amounts = join(sequence(0, sliding.rank()), ", ", [&](size_t axis) {
            return sliding.placed.names[axis] + " " + spellCell({pad->before[axis], pad->after[axis]});
        });
        remarks << tr("A Pad before it has already added %1: %2.")
                       .arg(qt(amounts), qt(describeFill(pad->border, pad->value)));
    }
    if (!subject_->following.empty())
        remarks << tr("After this window, the layer goes on with %1.").arg(qt(join(subject_->following, ", ")));
    if (!trace_ && sliding.hasAmounts)
        remarks << tr("Run the model to see its numbers in the cells.");
    else if (!valuesNote_.isEmpty())
        remarks << valuesNote_;
    showText(remarks_, remarks.join(' '));
}

void WindowPanel::showCommands()
{
    const SlidingNode& sliding = subject_->sliding;
    const bool isEditable = !subject_->origins.empty();
    applyToOthers_->setEnabled(isEditable);
    moveOut_->setVisible(sliding.placed.kind != WindowKind::Pad && !sliding.placed.transposed);
    moveOut_->setEnabled(isEditable && pads(sliding));
    moveIn_->setVisible(!subject_->takers.empty());
}

void WindowPanel::startJobs()
{
    if (!subject_ || !isVisible())
        return;
    const auto subject = subject_;
    if (trace_ && !values_ && !loading_->isRunning()) {
        loading_->start(
            [subject, trace = trace_](const Progress& progress) {
                return std::make_shared<const WindowValues>(*trace, subject->sliding, progress);
            },
            [this](const std::shared_ptr<const WindowValues>& values) {
                values_ = values;
                refresh();
            });
    }
    tracing_->start(
        [subject](const Progress& progress) {
            return describeFields(subject->graph, subject->sliding,
                                  receptiveFields(subject->graph, subject->sliding, progress));
        },
        [this](const std::string& text) {
            field_->setText(qt(text));
            fieldBox_->setVisible(!text.empty() && !concealsOutput());
        });
}

void WindowPanel::choose(const WindowChanges& changes)
{
    // A field that loses the focus as the panel empties still reports its value.
    if (const auto subject = subject_) {
        for (const WindowChange& change : changes)
            changedSettings_.insert(change.setting);
        Q_EMIT changeChosen(subject->origins, forOrigin(*subject, changes));
    }
}

void WindowPanel::applyToOthers()
{
    const auto subject = subject_;
    WindowChanges changes;
    for (const WindowSetting setting : changedSettings_.empty() ? std::set{WindowSetting::Padding} : changedSettings_)
        changes.push_back(subject->sliding.setting(setting));
    Q_EMIT applyToOthersRequested(subject->origins, forOrigin(*subject, changes));
}

Slide WindowPanel::slide() const
{
    const FigureContent& content = picture_->figure().content;
    const SlidingNode& sliding = content.window.sliding();
    const std::string window =
        sliding.placed.kind == WindowKind::Pad ? "" : ": " + describeWindow(sliding.placed).front();
    return {content, picture_->spot(), shortLabelOf(shown_) + window, Theme::of(this), shows("formula")};
}

} // namespace axiscope
