#include "views/convert/code_panel.h"

#include "core/support/text.h"
#include "views/convert/code_lines.h"
#include "views/qt_text.h"
#include "views/widgets.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QLabel>
#include <QScrollBar>
#include <QStackedLayout>

namespace axiscope {
namespace {

using Span = code::GeneratedFile::Span;

bool sharesAny(const std::vector<NodeId>& a, const std::vector<NodeId>& b)
{
    return std::ranges::find_first_of(a, b) != a.end();
}

bool hasKernelOf(const code::GeneratedFile& file, NodeId node)
{
    return std::ranges::any_of(file.spans(),
                               [&](const Span& span) { return span.isKernel && sharesAny(span.nodes, {node}); });
}

} // namespace

GeneratedPanel::GeneratedPanel(QWidget* view)
    : bar_(new QHBoxLayout), summary_(plainLabel({}, "muted")), obstacle_(plainLabel()), pages_(new QStackedLayout)
{
    summary_->setObjectName("summary");
    bar_->setContentsMargins(10, 6, 10, 6);
    bar_->setSpacing(8);
    bar_->addWidget(summary_, 1);
    obstacle_->setObjectName("obstacle");
    obstacle_->setAlignment(Qt::AlignTop);
    obstacle_->setContentsMargins(12, 4, 12, 4);
    pages_->addWidget(scrolling(obstacle_));
    pages_->addWidget(view);
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins({});
    column->setSpacing(0);
    column->addLayout(bar_);
    column->addLayout(pages_, 1);
}

void GeneratedPanel::showCode(const std::shared_ptr<const code::Generated>& generated, const QString& fixedSizes)
{
    generated_ = generated;
    fixedSizes_ = fixedSizes;
    pages_->setCurrentIndex(generated ? 1 : 0);
    setSummary({});
    refresh();
}

void GeneratedPanel::showObstacle(const QString& message)
{
    obstacle_->setText(message);
    showCode(nullptr);
}

void GeneratedPanel::setSummary(const QString& text)
{
    summary_->setText(fixedSizes_.isEmpty() ? text
                                            : tr("It needs fixed sizes. For example at %1: %2").arg(fixedSizes_, text));
}

void GeneratedPanel::showEvent(QShowEvent* event)
{
    QWidget::showEvent(event);
    Q_EMIT shown();
}

CodePanel::CodePanel() : CodePanel(new CodeLines) {}

CodePanel::CodePanel(CodeLines* lines) : GeneratedPanel(lines), lines_(lines), files_(new QComboBox)
{
    files_->setObjectName("files");
    files_->setAccessibleName(tr("File"));
    files_->setSizeAdjustPolicy(QComboBox::AdjustToContents);
    files_->hide();
    bar()->insertWidget(0, files_);
    connect(files_, &QComboBox::activated, this, &CodePanel::showFile);
    connect(lines_, &CodeLines::lineChosen, this, &CodePanel::chooseLine);
}

const code::GeneratedFile* CodePanel::file() const
{
    return generated() == nullptr ? nullptr : &generated()->code.files[files_->currentIndex()];
}

void CodePanel::refresh()
{
    const QString shownFile = files_->currentText();
    const int scrolled = lines_->verticalScrollBar()->value();
    files_->clear();
    selected_.clear();
    size_t kernels = 0;
    for (size_t i = 0; generated() != nullptr && i < generated()->code.files.size(); ++i) {
        const code::GeneratedFile& each = generated()->code.files[i];
        files_->addItem(qt(each.path()));
        kernels += static_cast<size_t>(std::ranges::count_if(each.spans(), &Span::isKernel));
    }
    files_->setVisible(files_->count() > 1);
    files_->setCurrentIndex(std::max(files_->findText(shownFile), 0));
    showFile();
    if (generated() == nullptr)
        return;
    lines_->doItemsLayout();
    lines_->verticalScrollBar()->setValue(files_->currentText() == shownFile ? scrolled : 0);
    setSummary(tr("%1 in %2").arg(qt(counted(generated()->plan.steps.size(), "step")), qt(counted(kernels, "kernel"))));
}

void CodePanel::showFile()
{
    lines_->setText(file() != nullptr ? file()->text() : "");
    mark(true);
}

void CodePanel::select(const std::vector<NodeId>& nodes)
{
    const bool isAnswer = sharesAny(std::exchange(clicked_, {}), nodes);
    if (generated() == nullptr || std::exchange(selected_, nodes) == nodes)
        return;
    const auto& files = generated()->code.files;
    const auto home =
        std::ranges::find_if(files, [&](const auto& each) { return !nodes.empty() && hasKernelOf(each, nodes[0]); });
    if (isAnswer || home == files.end() || &*home == file())
        return mark(!isAnswer);
    files_->setCurrentIndex(static_cast<int>(home - files.begin()));
    showFile();
}

void CodePanel::mark(bool reveal)
{
    std::vector<Span> spans;
    if (file() != nullptr)
        std::ranges::copy_if(file()->spans(), std::back_inserter(spans),
                             [&](const Span& span) { return sharesAny(span.nodes, selected_); });
    std::ranges::stable_sort(spans, std::greater(), [&](const Span& span) {
        return std::pair(span.isKernel, sharesAny(span.nodes, {selected_[0]}));
    });
    lines_->mark(std::move(spans), reveal);
}

void CodePanel::chooseLine(size_t line)
{
    const auto& spans = file()->spans();
    const auto span =
        std::ranges::find_if(spans, [&](const Span& each) { return each.first <= line && line < each.end; });
    if (span == spans.end() || (!selected_.empty() && sharesAny(span->nodes, {selected_[0]})))
        return;
    clicked_ = span->nodes;
    Q_EMIT nodeChosen(span->nodes.front());
}

} // namespace axiscope
