#pragma once

#include "core/targets/target.h"

#include <QFrame>

class QComboBox;
class QLabel;

namespace axiscope {

/// The end of the pipeline: what the model is to become, and the button that exports it.
class TargetPicker : public QFrame {
    Q_OBJECT

public:
    explicit TargetPicker(std::vector<Target> targets);

    const Target& target() const;
    void setTarget(const std::string& name);

Q_SIGNALS:
    void chosen();
    void exportRequested();

private:
    void describe();

    std::vector<Target> targets_;
    QComboBox* choice_;
    QLabel* description_;
};

} // namespace axiscope
