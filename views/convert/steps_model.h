#pragma once

#include "core/formats/format.h"
#include "core/model/cursor.h"
#include "core/passes/pipeline.h"
#include "core/run/step_check.h"

#include <QAbstractItemModel>

namespace axiscope {

/// Exporters' names are long paths that end in the operator: "/a/conv/Conv" and "/a/bn/Norm" become "/a/conv + bn".
QString titleOf(const Step& step);

/// The top rows are the source and the pipeline's passes. A pass's children are its steps, then the rewrites that it
/// was told to skip. It changes nothing itself, but signals what the user wants.
class StepsModel : public QAbstractItemModel {
    Q_OBJECT

public:
    enum Column : uint8_t { TitleColumn, NodesColumn, CheckColumn };
    struct Contents {
        std::shared_ptr<const Model> model;
        size_t sourceNodes = 0;
        std::shared_ptr<const Pipeline> pipeline;
        /// Null while it is not recorded.
        std::shared_ptr<const History> history;
        /// The passes that are switched on unless the user says otherwise.
        std::vector<Pass> usual;
    };
    using Range = std::pair<size_t, size_t>;

    using QAbstractItemModel::QAbstractItemModel;

    const Contents& contents() const { return contents_; }
    void setContents(Contents contents);
    /// For the steps after lowering, as far as they are known.
    void setChecks(const std::vector<StepCheck>& checks);
    const Cursor& cursor() const { return cursor_; }
    void setCursor(const Cursor& cursor);

    /// The pass rewrites nothing, and the user has not changed it.
    bool isIdle(size_t pass) const;

    QModelIndex current() const;
    bool canSkipCurrent() const;
    void skipCurrent();
    /// The pipeline's entry that a row is or belongs to; none for the source.
    static std::optional<size_t> passOf(const QModelIndex& index);
    /// Null for a row that is no step.
    const Step* stepOf(const QModelIndex& index) const;
    /// Where choosing the row leads.
    std::optional<Cursor> cursorOf(const QModelIndex& index) const;
    /// The positions before and after the steps that a row stands for.
    Range rangeOf(const QModelIndex& index) const;
    /// The worst check among a row's steps. Empty while some are outstanding, unless one has failed already.
    std::optional<StepCheck> checkOf(const QModelIndex& index) const;

    QModelIndex index(int row, int column, const QModelIndex& parent = {}) const override;
    QModelIndex parent(const QModelIndex& child) const override;
    int columnCount(const QModelIndex& /*parent*/) const override { return CheckColumn + 1; }
    int rowCount(const QModelIndex& parent = {}) const override;
    QVariant data(const QModelIndex& index, int role) const override;
    Qt::ItemFlags flags(const QModelIndex& index) const override;
    bool setData(const QModelIndex& index, const QVariant& value, int role) override;

    Qt::DropActions supportedDropActions() const override { return Qt::MoveAction; }
    QStringList mimeTypes() const override;
    QMimeData* mimeData(const QModelIndexList& indexes) const override;
    bool canDropMimeData(const QMimeData* data, Qt::DropAction action, int row, int column,
                         const QModelIndex& parent) const override;
    bool dropMimeData(const QMimeData* data, Qt::DropAction action, int row, int column,
                      const QModelIndex& parent) override;

Q_SIGNALS:
    /// The cursor or the checks.
    void stateChanged();
    /// Passes go by their entries' ids.
    void passSwitched(size_t id, bool isEnabled);
    void passMoved(size_t id, size_t to);
    void rewriteSkipped(size_t id, const axiscope::Site& site, const QString& title);
    void rewriteRestored(size_t id, const axiscope::Site& site);

private:
    const Pipeline::Entry* entryOf(const QModelIndex& index) const;
    /// Null for a row that is no skipped rewrite.
    const std::pair<const Site, std::string>* skipOf(const QModelIndex& index) const;
    QString title(const QModelIndex& index) const;
    QString text(const QModelIndex& index) const;
    QString tip(const QModelIndex& index) const;
    QColor colour(const QModelIndex& index) const;

    Contents contents_;
    /// The ids of the entries without a step in the last history that was recorded.
    std::set<size_t> withoutSteps_;
    std::vector<StepCheck> checks_;
    /// For each pass, the worst of its checks so far.
    std::vector<std::optional<StepCheck>> worst_;
    Cursor cursor_;
};

} // namespace axiscope
