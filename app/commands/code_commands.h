#pragma once

#include "app/document/document.h"

class QComboBox;
class QSpinBox;

namespace axiscope {

namespace code {
struct Generated;
}

class Canvas;
class GeneratedPanel;
class Panels;

/// The choice of a backend, and the Code and Memory panels, which it keeps up with the document and the selection.
class CodeCommands : public QObject {
    Q_OBJECT

public:
    CodeCommands(Document& document, Canvas& canvas, Panels& panels, QObject* parent);

    /// A row for below the list of steps.
    QWidget* newStepsChooser();
    /// Asks for the options, and then says `exportRequested`.
    void askToExport(const Target& target);

Q_SIGNALS:
    void exportRequested(const axiscope::Target& target, const axiscope::ExportOptions& options);

private:
    /// What code is generated from.
    struct Basis {
        std::shared_ptr<const Analysis> analysis;
        std::shared_ptr<const Pipeline> pipeline;

        bool operator==(const Basis&) const = default;
    };

    QComboBox* newChooser(bool offersNone);
    /// The target that the pipeline prepares for, or else plain JavaScript.
    const Target& shownTarget() const;
    void prepareFor(const std::string& backend);
    void showChoice();
    void generateIfShown();
    void showSelection();
    void goTo(NodeId planned);

    Document& document_;
    Canvas& canvas_;
    std::array<GeneratedPanel*, 2> panels_;
    std::vector<QComboBox*> choosers_;
    QSpinBox* textureSize_;
    Job* generating_;
    ExportOptions options_;
    Basis basis_;
    std::shared_ptr<const code::Generated> generated_;
};

} // namespace axiscope
