#pragma once

#include "views/convert/steps_model.h"

#include <QTreeView>

namespace axiscope {

/// The source and the passes as stops along a line, which is coloured as far as the cursor. It is as tall as its rows.
class StepsList : public QTreeView {
    Q_OBJECT

public:
    StepsList();

    /// Its signals tell how the user wants the pipeline changed.
    StepsModel& steps() const { return *steps_; }
    void setContents(StepsModel::Contents contents);
    void setPlace(const Cursor& cursor);
    void setShowsIdle(bool showsIdle);
    /// How many passes are hidden unless the idle ones are shown.
    size_t idleCount() const;
    bool isListed(size_t pass) const { return !isRowHidden(static_cast<int>(pass) + 1, {}); }
    bool isOpened(size_t pass) const { return isExpanded(steps_->index(static_cast<int>(pass) + 1, 0)); }
    /// Where the line runs, from the left edge.
    int lineX() const;

    QSize sizeHint() const override;
    QSize minimumSizeHint() const override;

Q_SIGNALS:
    void positionChosen(size_t position);
    void passChosen(size_t pass);

protected:
    void drawRow(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override;

private:
    bool isHideable(size_t pass) const;
    void hideIdle();

    StepsModel* steps_;
    bool showsIdle_ = false;
    bool updating_ = false;
};

} // namespace axiscope
