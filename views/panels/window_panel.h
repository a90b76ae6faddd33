#pragma once

#include "core/model/stage.h"

#include <QWidget>

class QComboBox;
class QGridLayout;
class QLabel;
class QSpinBox;

namespace axiscope {

class WindowPicture;

/// Shows the selected node's window, and lets the user change each side of its padding.
class WindowPanel : public QWidget {
    Q_OBJECT

public:
    explicit WindowPanel(QWidget* parent = nullptr);

    /// False if the node has no window.
    bool showNode(const Stage& stage, NodeId node);

Q_SIGNALS:
    /// `origins` are the nodes of the file that the padding may belong to.
    void paddingChosen(const std::vector<axiscope::NodeId>& origins, const axiscope::PaddingChoice& padding);

protected:
    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    void arrangeSides(const std::vector<std::string>& names);
    void choose(PaddingRule rule);

    QLabel* hint_;
    QWidget* content_;
    QLabel* title_;
    QLabel* origin_;
    QLabel* problem_;
    WindowPicture* picture_;
    QGridLayout* grid_;
    QLabel* caption_;
    QComboBox* rule_;
    QLabel* facts_;
    QLabel* formulas_;
    /// Before and after, for each axis.
    std::vector<std::array<QSpinBox*, 2>> sides_;
    std::vector<std::string> names_;
    std::vector<NodeId> origins_;
};

/// The output's extent on one axis, as a formula with this window's numbers.
QString sizeFormula(const PlacedWindow& placed, size_t axis);

} // namespace axiscope
