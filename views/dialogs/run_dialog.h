#pragma once

#include "views/work/input_files.h"

#include <QDialog>

class QComboBox;
class QLineEdit;
class QSpinBox;

namespace axiscope {

/// Chooses what a model is run on.
class RunDialog : public QDialog {
    Q_OBJECT

public:
    RunDialog(const ModelSnapshot& snapshot, const InputChoice& current, QWidget* parent);

    void accept() override;

Q_SIGNALS:
    void chosen(const axiscope::InputChoice& choice);

private:
    std::map<std::string, QLineEdit*> files_;
    QComboBox* scaling_;
    QSpinBox* seed_;
};

} // namespace axiscope
