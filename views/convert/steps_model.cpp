#include "views/convert/steps_model.h"

#include "core/support/text.h"
#include "views/qt_text.h"
#include "views/theme.h"

#include <QMimeData>

namespace axiscope {
namespace {

const QString passMimeType = "application/x-axiscope-pass";

bool isChild(const QModelIndex& index)
{
    return index.internalId() != 0;
}

auto gravityOf(const StepCheck& check)
{
    return std::tuple(check.changesResults, !check.largestDifference, check.largestDifference);
}

} // namespace

QString titleOf(const Step& step)
{
    constexpr size_t mostNamed = 3;
    std::vector<std::string> subjects = step.subjects;
    subjects.erase(std::unique(subjects.begin(), subjects.end()), subjects.end());
    if (subjects.size() > mostNamed)
        return qt(fmt::format("{} + {} more", subjects.front(), subjects.size() - 1));
    const auto parentOf = [](const std::string& name) { return name.substr(0, name.rfind('/')); };
    const auto isPath = [](const std::string& name) { return name.starts_with('/') && name.rfind('/') > 0; };
    if (subjects.size() > 1 && std::ranges::all_of(subjects, isPath)) {
        const auto isBeside = [&](const std::string& name) { return parentOf(name) == parentOf(subjects.front()); };
        if (!std::ranges::all_of(subjects, isBeside))
            std::ranges::transform(subjects, subjects.begin(), parentOf);
        const std::string shared = parentOf(subjects.front()) + "/";
        for (std::string& later : std::span(subjects).subspan(1))
            later.erase(0, later.starts_with(shared) ? shared.size() : 0);
    }
    return qt(join(subjects, " + "));
}

void StepsModel::setContents(Contents contents)
{
    beginResetModel();
    if (contents.history || contents.model != contents_.model)
        withoutSteps_.clear();
    contents_ = std::move(contents);
    for (size_t i = 0; contents_.history && i < contents_.history->passes().size(); ++i) {
        if (const History::PassRecord& pass = contents_.history->passes()[i]; pass.begin == pass.end)
            withoutSteps_.insert(contents_.pipeline->entries[i].id);
    }
    cursor_ = {};
    checks_.clear();
    worst_.assign(contents_.pipeline->entries.size(), std::nullopt);
    endResetModel();
}

void StepsModel::setCursor(const Cursor& cursor)
{
    cursor_ = cursor;
    Q_EMIT stateChanged();
}

bool StepsModel::isIdle(size_t pass) const
{
    const Pipeline::Entry& entry = contents_.pipeline->entries[pass];
    const bool isUsual =
        !contents_.pipeline->isChosen(pass) || std::ranges::count(contents_.usual, entry.pass.name, &Pass::name) > 0;
    return entry.isEnabled == isUsual && !entry.only && entry.skipped.empty() &&
           (!entry.isEnabled || withoutSteps_.contains(entry.id));
}

void StepsModel::setChecks(const std::vector<StepCheck>& checks)
{
    checks_ = checks;
    std::ranges::fill(worst_, std::nullopt);
    if (!contents_.history)
        return;
    const auto steps = std::span(contents_.history->steps()).subspan(contents_.history->loweredAt());
    for (size_t i = 0; i < std::min(checks.size(), steps.size()); ++i) {
        if (auto& worst = worst_[steps[i].pass]; !worst || gravityOf(checks[i]) > gravityOf(*worst))
            worst = checks[i];
    }
    Q_EMIT stateChanged();
}

QModelIndex StepsModel::current() const
{
    const auto pass = contents_.history ? cursor_.passIn(*contents_.history) : std::nullopt;
    const QModelIndex top = index(pass ? static_cast<int>(*pass) + 1 : 0, 0);
    return !pass || cursor_.pass ? top : index(static_cast<int>(cursor_.position - 1 - rangeOf(top).first), 0, top);
}

bool StepsModel::canSkipCurrent() const
{
    return stepOf(current()) != nullptr && contents_.pipeline->isChosen(passOf(current()).value());
}

void StepsModel::skipCurrent()
{
    if (canSkipCurrent())
        Q_EMIT rewriteSkipped(entryOf(current())->id, stepOf(current())->site, titleOf(*stepOf(current())));
}

// A child's internal id is its parent's row.
std::optional<size_t> StepsModel::passOf(const QModelIndex& index)
{
    const auto row = isChild(index) ? static_cast<int>(index.internalId()) : index.row();
    return row > 0 ? std::optional<size_t>(row - 1) : std::nullopt;
}

const Pipeline::Entry* StepsModel::entryOf(const QModelIndex& index) const
{
    const auto pass = passOf(index);
    return pass ? &contents_.pipeline->entries[*pass] : nullptr;
}

StepsModel::Range StepsModel::rangeOf(const QModelIndex& index) const
{
    const auto pass = passOf(index);
    if (!contents_.history || !pass)
        return {0, 0};
    const History::PassRecord& record = contents_.history->passes()[*pass];
    if (!isChild(index))
        return {record.begin, record.end};
    const size_t step = record.begin + static_cast<size_t>(index.row());
    return {std::min(step, record.end), std::min(step + 1, record.end)};
}

const Step* StepsModel::stepOf(const QModelIndex& index) const
{
    const auto [first, end] = rangeOf(index);
    return isChild(index) && first < end ? &contents_.history->steps()[first] : nullptr;
}

const std::pair<const Site, std::string>* StepsModel::skipOf(const QModelIndex& index) const
{
    if (!isChild(index) || stepOf(index) != nullptr)
        return nullptr;
    const auto [first, end] = rangeOf(index.parent());
    return &*std::next(entryOf(index)->skipped.begin(), index.row() - static_cast<int>(end - first));
}

std::optional<Cursor> StepsModel::cursorOf(const QModelIndex& index) const
{
    if (!index.isValid() || skipOf(index) != nullptr)
        return std::nullopt;
    return Cursor{rangeOf(index).second, isChild(index) ? std::nullopt : passOf(index)};
}

std::optional<StepCheck> StepsModel::checkOf(const QModelIndex& index) const
{
    const auto [first, end] = rangeOf(index);
    if (first == end || first < contents_.history->loweredAt())
        return std::nullopt;
    const size_t last = end - 1 - contents_.history->loweredAt();
    if (isChild(index))
        return last < checks_.size() ? std::optional(checks_[last]) : std::nullopt;
    const std::optional<StepCheck>& worst = worst_[passOf(index).value()];
    return last < checks_.size() || (worst && worst->changesResults) ? worst : std::nullopt;
}

QModelIndex StepsModel::index(int row, int column, const QModelIndex& parent) const
{
    return hasIndex(row, column, parent)
               ? createIndex(row, column, static_cast<quintptr>(parent.isValid() ? parent.row() : 0))
               : QModelIndex();
}

QModelIndex StepsModel::parent(const QModelIndex& child) const
{
    return isChild(child) ? createIndex(static_cast<int>(child.internalId()), 0, quintptr{0}) : QModelIndex();
}

int StepsModel::rowCount(const QModelIndex& parent) const
{
    if (!parent.isValid())
        return contents_.pipeline ? static_cast<int>(contents_.pipeline->entries.size()) + 1 : 0;
    if (isChild(parent) || parent.column() != 0 || parent.row() == 0)
        return 0;
    const auto [first, end] = rangeOf(parent);
    return static_cast<int>(end - first + entryOf(parent)->skipped.size());
}

QString StepsModel::title(const QModelIndex& index) const
{
    if (const Step* step = stepOf(index))
        return titleOf(*step);
    if (const auto* skip = skipOf(index))
        return qt(skip->second);
    return entryOf(index) != nullptr ? qt(entryOf(index)->pass.title)
                                     : tr("Source: %1").arg(qt(contents_.model->format.title));
}

QString StepsModel::text(const QModelIndex& index) const
{
    if (index.column() == TitleColumn)
        return title(index);
    if (index.column() == CheckColumn) {
        const auto check = checkOf(index);
        return !check ? "" : (check->changesResults ? "✗" : (check->largestDifference ? "✓" : "?"));
    }
    const auto [first, end] = rangeOf(index);
    if (first == end && passOf(index))
        return {};
    return qt(withThousands(
        static_cast<int64_t>(end == 0 ? contents_.sourceNodes : contents_.history->steps()[end - 1].nodeCount)));
}

QString StepsModel::tip(const QModelIndex& index) const
{
    if (index.column() == NodesColumn)
        return text(index).isEmpty() ? QString() : tr("Nodes after this");
    if (index.column() == CheckColumn) {
        const auto check = checkOf(index);
        return !check
                   ? QString()
                   : (check->largestDifference ? tr("Largest difference %1").arg(*check->largestDifference, 0, 'g', 2)
                                               : tr("Not checked: %1").arg(qt(check->obstacle)));
    }
    if (const Step* step = stepOf(index))
        return title(index) + "\n" + qt(step->reason);
    if (isChild(index))
        return tr("%1\nSkipped. Click its dot to make this rewrite again.").arg(title(index));
    return entryOf(index) != nullptr ? title(index) + "\n" + qt(entryOf(index)->pass.description) : QString();
}

QColor StepsModel::colour(const QModelIndex& index) const
{
    const Theme theme = Theme::of(nullptr);
    const auto check = checkOf(index);
    if (check && check->changesResults)
        return theme.error;
    if (index.column() != TitleColumn)
        return index.column() == CheckColumn && check && check->largestDifference ? theme.success : theme.muted;
    const auto [first, end] = rangeOf(index);
    if (!passOf(index) || (first < end && cursor_.position > first))
        return theme.text;
    const bool isEmpty = first == end && (contents_.history || !entryOf(index)->isEnabled);
    return isEmpty ? mix(theme.muted, theme.surface, 0.3) : mix(theme.muted, theme.text, 0.25);
}

QVariant StepsModel::data(const QModelIndex& index, int role) const
{
    switch (role) {
    case Qt::DisplayRole:
        return text(index);
    case Qt::ToolTipRole:
        return plainTip(tip(index));
    case Qt::ForegroundRole:
        return colour(index);
    case Qt::TextAlignmentRole:
        return index.column() == NodesColumn ? QVariant::fromValue(Qt::AlignRight | Qt::AlignVCenter) : QVariant();
    case Qt::FontRole: {
        QFont font = Theme::font(13, passOf(index) ? QFont::Normal : QFont::DemiBold);
        font.setStrikeOut(skipOf(index) != nullptr);
        return !passOf(index) || font.strikeOut() ? font : QVariant();
    }
    case Qt::CheckStateRole:
        if (!flags(index).testFlag(Qt::ItemIsUserCheckable))
            return {};
        return !isChild(index) && entryOf(index)->isEnabled ? Qt::Checked : Qt::Unchecked;
    default:
        return {};
    }
}

Qt::ItemFlags StepsModel::flags(const QModelIndex& index) const
{
    if (!index.isValid())
        return Qt::ItemIsDropEnabled;
    Qt::ItemFlags flags = Qt::ItemIsEnabled | Qt::ItemIsSelectable;
    if (const auto pass = passOf(index); pass && contents_.pipeline->isChosen(*pass)) {
        flags.setFlag(Qt::ItemIsUserCheckable, index.column() == TitleColumn && stepOf(index) == nullptr);
        flags.setFlag(Qt::ItemIsDragEnabled, !isChild(index));
    }
    return flags;
}

bool StepsModel::setData(const QModelIndex& index, const QVariant& value, int role)
{
    if (role != Qt::CheckStateRole || !flags(index).testFlag(Qt::ItemIsUserCheckable))
        return false;
    const size_t id = entryOf(index)->id;
    if (const auto* skip = skipOf(index))
        Q_EMIT rewriteRestored(id, skip->first);
    else
        Q_EMIT passSwitched(id, value.toInt() == Qt::Checked);
    return true;
}

QStringList StepsModel::mimeTypes() const
{
    return {passMimeType};
}

QMimeData* StepsModel::mimeData(const QModelIndexList& indexes) const
{
    const Pipeline::Entry* entry = entryOf(indexes.value(0));
    if (entry == nullptr)
        return nullptr;
    auto* data = new QMimeData;
    data->setData(passMimeType, QByteArray::number(static_cast<qulonglong>(entry->id)));
    return data;
}

bool StepsModel::canDropMimeData(const QMimeData* data, Qt::DropAction /*action*/, int row, int /*column*/,
                                 const QModelIndex& parent) const
{
    return data->hasFormat(passMimeType) && !parent.isValid() &&
           (row < 0 || row > static_cast<int>(contents_.pipeline->fixed));
}

bool StepsModel::dropMimeData(const QMimeData* data, Qt::DropAction action, int row, int column,
                              const QModelIndex& parent)
{
    const size_t id = data->data(passMimeType).toULongLong();
    const auto from = contents_.pipeline->indexOf(id);
    if (!from || !canDropMimeData(data, action, row, column, parent))
        return false;
    const size_t gap = std::min(row < 0 ? SIZE_MAX : static_cast<size_t>(row) - 1,
                                contents_.pipeline->entries.size() - contents_.pipeline->preparing);
    Q_EMIT passMoved(id, gap > *from ? gap - 1 : gap);
    // The rows move once the passes have run again, so the view must not remove any.
    return false;
}

} // namespace axiscope
