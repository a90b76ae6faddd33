#pragma once

#include "core/model/edit_list.h"

#include <QFrame>

class QLabel;
class QScrollArea;
class QVBoxLayout;

namespace axiscope {

/// Lists the user's edits, each with a button that takes it back, and says what they do to the model's outputs.
class EditsPanel : public QFrame {
    Q_OBJECT

public:
    EditsPanel();

    /// `noun` is what the title calls each. One without indices can't be reverted by itself.
    void showEdits(const std::vector<ListedEdit>& edits, const std::string& noun);
    void showEffect(const QString& text, bool breaksModel);

Q_SIGNALS:
    /// Places among the edits that were listed.
    void revertRequested(const std::set<size_t>& indices);
    void nodeChosen(axiscope::NodeId node);
    void saveRequested();

protected:
    void resizeEvent(QResizeEvent* event) override;

private:
    void addRow(const ListedEdit& edit);
    void fitList();

    QLabel* title_;
    QScrollArea* area_;
    QVBoxLayout* rows_;
    QLabel* effect_;
};

} // namespace axiscope
