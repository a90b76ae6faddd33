#pragma once

#include "app/document/document.h"

class QComboBox;
class QSpinBox;

namespace axiscope {

class Canvas;
class ExportCommands;
class GeneratedPanel;
class Panels;

/// The Code and Memory panels, which it keeps up with the document, the target and the selection.
class CodeCommands : public QObject {
    Q_OBJECT

public:
    CodeCommands(Document& document, Canvas& canvas, Panels& panels, ExportCommands& exports, QObject* parent);

private:
    /// What code is generated from.
    struct Basis {
        std::shared_ptr<const Analysis> analysis;
        std::shared_ptr<const Pipeline> pipeline;

        bool operator==(const Basis&) const = default;
    };

    QComboBox* newChooser();
    /// The target that the pipeline prepares for, or else the last backend, which needs least of a browser.
    const Target& shownTarget() const;
    void showChoice();
    void generateIfShown();
    void showSelection();
    void goTo(NodeId planned);

    Document& document_;
    Canvas& canvas_;
    ExportCommands& exports_;
    std::array<GeneratedPanel*, 2> panels_;
    std::vector<QComboBox*> choosers_;
    QSpinBox* textureSize_;
    Job* generating_;
    Basis basis_;
    std::shared_ptr<const code::Generated> generated_;
};

} // namespace axiscope
