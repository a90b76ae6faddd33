#pragma once

#include "core/compare/twins/attribute_pairs.h"

#include <QWidget>

class QGridLayout;
class QLabel;

namespace axiscope {

/// The attributes of a node and of its twin side by side, with those that differ marked.
class AttributePairPanel : public QWidget {
    Q_OBJECT

public:
    AttributePairPanel();

    void showTwins(const compare::Comparison& comparison, const compare::Twins& twins);

private:
    void addRow(int row, const compare::AttributePair& pair, const char* role);

    QLabel* summary_;
    QGridLayout* grid_;
};

} // namespace axiscope
