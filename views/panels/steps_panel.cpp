#include "views/panels/steps_panel.h"

#include "core/support/text.h"
#include "views/qt_text.h"
#include "views/theme.h"
#include "views/widgets.h"

#include <QBoxLayout>
#include <QHeaderView>
#include <QLabel>
#include <QScopedValueRollback>
#include <QTreeView>

namespace axiscope {

namespace {

/// Exporters' names are long paths that end in the operator: "/a/conv/Conv" and "/a/bn/Norm" become "/a/conv + bn".
QString shortTitle(std::vector<std::string> subjects)
{
    const auto parentOf = [](const std::string& name) { return name.substr(0, name.rfind('/')); };
    const auto isPath = [](const std::string& name) { return name.starts_with('/') && name.rfind('/') > 0; };
    if (subjects.size() > 1 && std::ranges::all_of(subjects, isPath)) {
        std::ranges::transform(subjects, subjects.begin(), parentOf);
        const std::string shared = parentOf(subjects.front()) + "/";
        for (std::string& later : std::span(subjects).subspan(1))
            later.erase(0, later.starts_with(shared) ? shared.size() : 0);
    }
    return qt(join(subjects, " + "));
}

} // namespace

/// The top rows are the source and the passes; a pass's children are its steps. A child's id is its parent's row.
class StepsModel : public QAbstractItemModel {
public:
    using QAbstractItemModel::QAbstractItemModel;

    QString sourceTitle;
    size_t sourceNodes = 0;
    std::vector<std::pair<QString, QString>> passes;
    std::shared_ptr<const History> history;
    std::vector<StepCheck> checks;
    Cursor cursor;

    void reset(const std::function<void()>& change)
    {
        beginResetModel();
        change();
        endResetModel();
    }

    /// The steps that a row stands for.
    std::pair<size_t, size_t> rangeOf(const QModelIndex& index) const
    {
        if (!history || (index.internalId() == 0 && index.row() == 0))
            return {0, 0};
        if (index.internalId() == 0)
            return {history->passes()[index.row() - 1].begin, history->passes()[index.row() - 1].end};
        const size_t step = history->passes()[index.internalId() - 1].begin + static_cast<size_t>(index.row());
        return {step, step + 1};
    }

    QModelIndex current() const
    {
        if (!history || cursor.pass || cursor.position == 0)
            return index(history && cursor.pass ? static_cast<int>(*cursor.pass) + 1 : 0, 0, {});
        const size_t pass = history->steps()[cursor.position - 1].pass;
        return index(static_cast<int>(cursor.position - 1 - history->passes()[pass].begin), 0,
                     index(static_cast<int>(pass) + 1, 0, {}));
    }

    /// The worst among some steps' checks; empty if they have not been tried.
    std::optional<StepCheck> checkOf(std::pair<size_t, size_t> range) const
    {
        const size_t first = history ? history->passes().front().end : 0;
        if (range.first == range.second || range.first < first || range.second - first > checks.size())
            return std::nullopt;
        const auto gravity = [](const StepCheck& check) {
            return std::tuple(check.changesResults, !check.largestDifference, check.largestDifference);
        };
        return std::ranges::max(std::span(checks).subspan(range.first - first, range.second - range.first), {},
                                gravity);
    }

    QModelIndex index(int row, int column, const QModelIndex& parent) const override
    {
        return hasIndex(row, column, parent)
                   ? createIndex(row, column, static_cast<quintptr>(parent.isValid() ? parent.row() : 0))
                   : QModelIndex();
    }
    QModelIndex parent(const QModelIndex& child) const override
    {
        return child.internalId() == 0 ? QModelIndex()
                                       : createIndex(static_cast<int>(child.internalId()), 0, quintptr{0});
    }
    int columnCount(const QModelIndex& /*parent*/) const override { return 3; }
    int rowCount(const QModelIndex& parent) const override
    {
        if (!parent.isValid())
            return sourceTitle.isEmpty() ? 0 : static_cast<int>(passes.size()) + 1;
        const auto [first, end] = rangeOf(parent);
        return parent.internalId() == 0 && parent.column() == 0 ? static_cast<int>(end - first) : 0;
    }

    QVariant data(const QModelIndex& index, int role) const override
    {
        const auto range = rangeOf(index);
        const bool isSource = index.internalId() == 0 && index.row() == 0;
        const auto check = index.column() == 2 ? checkOf(range) : std::nullopt;
        if (role == Qt::DisplayRole && index.column() == 2)
            return !check ? "" : (check->changesResults ? "✗" : (check->largestDifference ? "✓" : "?"));
        if (role == Qt::DisplayRole && index.column() == 1)
            return !history && !isSource
                       ? QString()
                       : qt(withThousands(static_cast<int64_t>(
                             range.second == 0 ? sourceNodes : history->steps()[range.second - 1].nodeCount)));
        if (role == Qt::DisplayRole || role == Qt::ToolTipRole) {
            const QString title = isSource
                                      ? sourceTitle
                                      : (index.internalId() == 0 ? passes[index.row() - 1].first
                                                                 : shortTitle(history->steps()[range.first].subjects));
            return role == Qt::DisplayRole ? title
                                           : plainTip(index.column() == 1 ? StepsPanel::tr("Nodes after this") : title);
        }
        if (role == Qt::TextAlignmentRole && index.column() == 1)
            return QVariant::fromValue(Qt::AlignRight | Qt::AlignVCenter);
        if (role == Qt::FontRole && isSource)
            return Theme::font(13, QFont::DemiBold);
        if (role != Qt::ForegroundRole)
            return {};
        const Theme theme = Theme::of(nullptr);
        if (check)
            return check->changesResults ? theme.error : (check->largestDifference ? theme.success : theme.muted);
        const bool reached =
            isSource || (history && cursor.position >= std::min(range.first + 1, range.second) && cursor.position > 0);
        return reached && index.column() == 0 ? theme.text : theme.muted;
    }
};

namespace {

QString listNodes(const QString& verb, const std::vector<std::string>& names)
{
    constexpr size_t mostListed = 4;
    if (names.empty())
        return {};
    return verb + qt(names.size() > mostListed ? counted(names.size(), "node") : printable(join(names, ", "))) + "\n";
}

QString describeChanges(const Step& step)
{
    const StepEffect effect = effectOf(step);
    std::vector<std::string> removed;
    std::vector<std::string> added;
    for (const auto& node : effect.removed)
        removed.emplace_back(node->op.name());
    for (const auto& entry : step.change.nodes) {
        if (!entry.before && std::ranges::count(effect.added, entry.after->id) > 0)
            added.emplace_back(entry.after->op.name());
    }
    return (listNodes("− ", removed) + listNodes("+ ", added)).trimmed();
}

} // namespace

StepsPanel::StepsPanel(QWidget* parent)
    : QWidget(parent),
      model_(new StepsModel(this)),
      tree_(new QTreeView),
      heading_(plainLabel()),
      reason_(plainLabel()),
      changes_(plainLabel({}, "muted")),
      verdict_(plainLabel())
{
    tree_->setModel(model_);
    tree_->setObjectName("steps");
    tree_->setAccessibleName(tr("Steps"));
    tree_->setHeaderHidden(true);
    tree_->setUniformRowHeights(true);
    tree_->setIndentation(14);
    tree_->setTextElideMode(Qt::ElideLeft);
    tree_->header()->setStretchLastSection(false);
    tree_->header()->setMinimumSectionSize(16);
    tree_->header()->setSectionResizeMode(0, QHeaderView::Stretch);
    tree_->header()->resizeSection(2, 24);

    auto* box = new QFrame;
    box->setProperty("role", "box");
    auto* lines = new QVBoxLayout(box);
    heading_->setFont(Theme::font(13, QFont::DemiBold));
    reason_->setObjectName("reason");
    verdict_->setObjectName("verdict");
    for (QLabel* label : {heading_, reason_, changes_, verdict_})
        lines->addWidget(label);
    auto* margin = new QVBoxLayout;
    margin->setContentsMargins(10, 0, 10, 10);
    margin->addWidget(box);
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins(0, 4, 0, 0);
    column->addWidget(tree_, 1);
    column->addLayout(margin);

    connect(tree_->selectionModel(), &QItemSelectionModel::currentRowChanged, this, [this](const QModelIndex& index) {
        if (updating_ || !index.isValid())
            return;
        if (index.internalId() == 0 && index.row() > 0)
            Q_EMIT passChosen(static_cast<size_t>(index.row() - 1));
        else
            Q_EMIT positionChosen(model_->rangeOf(index).second);
    });
}

void StepsPanel::setHistory(const QString& sourceTitle, size_t sourceNodes,
                            const std::vector<std::pair<QString, QString>>& passes,
                            std::shared_ptr<const History> history)
{
    const QScopedValueRollback guard(updating_, true);
    model_->reset([&] {
        model_->sourceTitle = sourceTitle;
        model_->sourceNodes = sourceNodes;
        model_->passes = passes;
        model_->history = std::move(history);
        model_->checks.clear();
        model_->cursor = {};
    });
    tree_->header()->resizeSection(
        1, fontMetrics().horizontalAdvance(qt(withThousands(static_cast<int64_t>(sourceNodes * 2)))) + 16);
    setCursor({});
}

void StepsPanel::setChecks(std::vector<StepCheck> checks)
{
    model_->checks = std::move(checks);
    explain();
}

void StepsPanel::setCursor(const Cursor& cursor)
{
    const QScopedValueRollback guard(updating_, true);
    const QModelIndex left = model_->current().parent();
    model_->cursor = cursor;
    const QModelIndex current = model_->current();
    // A pass that was only stepped through folds up again.
    if (left.isValid() && left != current.parent() && tree_->currentIndex().siblingAtColumn(0) != current)
        tree_->collapse(left);
    tree_->setCurrentIndex(current);
    tree_->scrollTo(current);
    explain();
}

void StepsPanel::explain()
{
    const QModelIndex current = model_->current();
    const auto range = model_->rangeOf(current);
    const size_t count = range.second - range.first;
    changes_->clear();
    if (current.parent().isValid()) {
        heading_->setText(tr("Why this step is safe"));
        reason_->setText(qt(model_->history->steps()[range.first].reason));
        changes_->setText(describeChanges(model_->history->steps()[range.first]));
    } else if (current.row() > 0) {
        heading_->setText(model_->passes[current.row() - 1].first);
        reason_->setText(model_->passes[current.row() - 1].second);
        changes_->setText(count == 0 ? tr("It finds nothing to do in this model.") : qt(counted(count, "rewrite")));
    } else {
        heading_->setText(tr("Before any rewrite"));
        reason_->setText(
            tr("Press Step to follow its conversion one rewrite at a time, or Finish Pass to take a whole pass."));
    }
    const auto check = model_->checkOf(range);
    const Theme theme = Theme::of(this);
    if (check && check->largestDifference)
        verdict_->setText((check->changesResults ? tr("✗ Results change by up to %1") : tr("✓ Largest difference %1"))
                              .arg(*check->largestDifference, 0, 'g', 2));
    else
        verdict_->setText(check ? tr("Not checked: %1").arg(qt(check->obstacle)) : QString());
    verdict_->setStyleSheet("color: " + (!check || !check->largestDifference
                                             ? theme.muted
                                             : (check->changesResults ? theme.error : theme.success))
                                            .name());
    for (QLabel* label : {changes_, verdict_})
        label->setVisible(!label->text().isEmpty());
    tree_->viewport()->update();
}

} // namespace axiscope
