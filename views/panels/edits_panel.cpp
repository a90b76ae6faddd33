#include "views/panels/edits_panel.h"

#include "views/qt_text.h"
#include "views/theme.h"
#include "views/widgets.h"

#include <QBoxLayout>
#include <QLabel>
#include <QPushButton>
#include <QScrollArea>

#include <ranges>

namespace axiscope {
namespace {

QPushButton* linkButton(const char* name, const QString& text)
{
    auto* button = new QPushButton(text);
    button->setObjectName(name);
    button->setProperty("role", "link");
    button->setCursor(Qt::PointingHandCursor);
    return button;
}

} // namespace

EditsPanel::EditsPanel() : title_(plainLabel()), effect_(plainLabel({}, "muted"))
{
    setObjectName("edits");
    title_->setFont(Theme::font(13, QFont::DemiBold));
    effect_->setObjectName("effect");
    effect_->setFont(Theme::font(12));
    auto* list = new QWidget;
    auto* content = new QVBoxLayout(list);
    content->setContentsMargins({});
    content->addWidget(effect_);
    content->addLayout(rows_ = new QVBoxLayout);
    area_ = static_cast<QScrollArea*>(scrolling(list));
    QPushButton* save = linkButton("saveEdits", tr("Save…"));
    auto* top = new QHBoxLayout;
    top->addWidget(title_, 1);
    top->addWidget(save);
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins(12, 6, 6, 8);
    column->setSpacing(2);
    column->addLayout(top);
    column->addWidget(area_);
    connect(save, &QPushButton::clicked, this, &EditsPanel::saveRequested);
}

void EditsPanel::showEdits(const std::vector<ListedEdit>& edits, const std::string& noun)
{
    constexpr size_t mostListed = 100;
    title_->setText(qt(counted(edits.size(), noun)));
    clearLayout(rows_);
    for (const ListedEdit& edit : edits | std::views::reverse | std::views::take(mostListed))
        addRow(edit);
    fitList();
}

void EditsPanel::addRow(const ListedEdit& edit)
{
    auto* text = new QLabel(QString("<a href='#' style='text-decoration: none'>%1</a><br>%2")
                                .arg(fontMetrics().elidedText(qt(edit.subject), Qt::ElideLeft, 220).toHtmlEscaped(),
                                     qt(edit.change).left(200).toHtmlEscaped()));
    text->setObjectName("edit");
    text->setWordWrap(true);
    text->setMinimumWidth(1);
    text->setFont(Theme::font(12));
    QPushButton* revert = linkButton("revert", tr("Revert"));
    auto* row = new QWidget;
    auto* line = new QHBoxLayout(row);
    line->setContentsMargins({});
    line->addWidget(text, 1);
    line->addWidget(revert, 0, Qt::AlignTop);
    revert->setVisible(!edit.indices.empty());
    rows_->addWidget(row);
    row->show();
    connect(text, &QLabel::linkActivated, this, [this, node = edit.node] { Q_EMIT nodeChosen(node); });
    connect(revert, &QPushButton::clicked, this, [this, indices = edit.indices] { Q_EMIT revertRequested(indices); });
}

void EditsPanel::showEffect(const QString& text, bool breaksModel)
{
    effect_->setText(text);
    effect_->setVisible(!text.isEmpty());
    setRole(effect_, breaksModel ? "problem" : "muted");
    fitList();
}

void EditsPanel::resizeEvent(QResizeEvent* /*event*/)
{
    fitList();
}

void EditsPanel::fitList()
{
    area_->setFixedHeight(std::clamp(area_->widget()->heightForWidth(width() - 28), 0, Theme::enlarged(130)));
}

} // namespace axiscope
