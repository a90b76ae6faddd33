#pragma once

#include "core/edits/shape_bindings.h"

#include <QDialog>

class QLabel;
class QLineEdit;
class QSpinBox;

namespace axiscope {

/// Binds the symbols in a model's input shapes, gives an input another shape, or fixes it to a value.
class ShapesDialog : public QDialog {
    Q_OBJECT

public:
    /// `graph` is the model as it was read.
    ShapesDialog(Graph graph, const ShapeBindings& current, QWidget* parent);

    void accept() override;

Q_SIGNALS:
    void chosen(const axiscope::ShapeBindings& bindings);

private:
    Graph graph_;
    std::map<std::string, QSpinBox*> symbols_;
    std::map<std::string, QLineEdit*> shapes_;
    std::map<std::string, QLineEdit*> values_;
    QLabel* problem_;
};

} // namespace axiscope
