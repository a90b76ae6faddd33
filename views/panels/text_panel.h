#pragma once

#include "core/model/stage.h"

#include <QPlainTextEdit>

namespace axiscope {

class Job;

/// The current graph as textual IR. It is printed only while it can be seen.
class TextPanel : public QPlainTextEdit {
    Q_OBJECT

public:
    explicit TextPanel(QWidget* parent = nullptr);

    void showStage(const Stage& stage);

protected:
    void showEvent(QShowEvent* event) override;

private:
    Job* printing_;
    Stage waiting_;
};

} // namespace axiscope
