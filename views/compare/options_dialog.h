#pragma once

#include "views/work/comparison_request.h"

#include <QDialog>

class QCheckBox;
class QComboBox;
class QGridLayout;
class QLabel;
class QLineEdit;

namespace axiscope {

/// Corrects the pairing of inputs and outputs, and sets the tolerance and a folder of samples.
class ComparisonOptionsDialog : public QDialog {
    Q_OBJECT

public:
    ComparisonOptionsDialog(const compare::Comparison& comparison, ComparisonRequest current, QWidget* parent);

    void accept() override;

Q_SIGNALS:
    void chosen(const axiscope::ComparisonRequest& request);

private:
    struct Row {
        std::string nameInA;
        std::vector<std::string> namesInB;
        QComboBox* partner;
        QLineEdit* axes;
    };

    void addRows(QGridLayout* grid, const QString& kind, const std::vector<std::string>& inA,
                 const std::vector<std::string>& inB, const std::vector<compare::NamePair>& found);

    ComparisonRequest request_;
    std::vector<Row> rows_;
    QLineEdit* tolerance_;
    QLineEdit* samples_;
    QCheckBox* structure_;
    QLabel* problem_;
};

} // namespace axiscope
