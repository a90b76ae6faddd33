#pragma once

#include "app/document/document.h"

class QMenu;

namespace axiscope {

class Banner;
class CommandList;
class DemoServer;
class FileCommands;
class TargetPicker;

/// The choice of a target, and exporting to one: the questions before, and the offers after.
class ExportCommands : public QObject {
    Q_OBJECT

public:
    ExportCommands(Document& document, FileCommands& files, Banner& banner, QWidget* tab);

    /// For the end of the pipeline.
    QWidget* picker() const;
    /// A command for each target.
    void addActions(CommandList& commands, QMenu* menu);

    /// A backend's passes are added to the steps.
    void choose(const Target& target);
    const ExportOptions& options() const { return options_; }
    void setOptions(const ExportOptions& options);
    void askToExport(const Target& target, bool isAfterPasses);

Q_SIGNALS:
    void optionsChanged();

private:
    void prepareFor(const std::string& backend);
    void showChoice();
    void askWhere(const ExportRequest& request);
    void offer(const Target& target, const Path& written);

    Document& document_;
    FileCommands& files_;
    Banner& banner_;
    QWidget* tab_;
    TargetPicker* picker_;
    DemoServer* demos_;
    /// The target while the pipeline prepares for no backend.
    std::string other_;
    ExportOptions options_;
};

} // namespace axiscope
