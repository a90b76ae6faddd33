#pragma once

#include "core/model/export_sizes.h"
#include "core/targets/target.h"

#include <QDialog>

class QCheckBox;
class QComboBox;
class QGridLayout;
class QLabel;
class QLineEdit;
class QSpinBox;

namespace axiscope {

/// Asks how a model is to be exported. For one with open sizes, it closes only once a trial has shown that they suit
/// the target; its owner makes the trials.
class ExportDialog : public QDialog {
    Q_OBJECT

public:
    ExportDialog(const Target& target, const ExportOptions& current, bool isAfterPasses, bool isAtSource,
                 QWidget* parent);

    ExportOptions options() const;
    bool isAfterPasses() const;
    const ExportSizes& sizes() const { return sizes_; }

    /// It can't be accepted until `showSizes`.
    void awaitSizes();
    void showSizes(const SizeProposal& proposal);
    /// Without an obstacle, the dialog is accepted.
    void endTrial(const QString& obstacle);
    void accept() override;

Q_SIGNALS:
    /// `isAfterPasses` has changed, and with it perhaps the sizes that must be fixed.
    void graphChosen();
    void trialWanted();

private:
    struct SizeRow {
        QLineEdit* value;
        QCheckBox* isOpen;
    };

    SizeRow addRow(const ExportSize& size);
    /// Throws for a field that holds no size.
    void readSizes();
    void showState(const QString& activity, const QString& problem);

    Target target_;
    QComboBox* graph_;
    QComboBox* weights_;
    QSpinBox* textureSize_;
    QWidget* sizesBox_;
    QLabel* sizesNote_;
    QGridLayout* grid_;
    QLabel* activity_;
    QLabel* problem_;
    QPushButton* proceed_ = nullptr;
    std::vector<SizeRow> rows_;
    ExportSizes sizes_;
    /// Sizes that are known to suit the target.
    ExportSizes tried_;
};

/// For WebGL's largest texture.
QSpinBox* newTextureSizeBox();

} // namespace axiscope
