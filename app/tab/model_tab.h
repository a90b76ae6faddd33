#pragma once

#include "app/panels/command_list.h"
#include "app/tab/tab.h"
#include "core/edits/shape_bindings.h"
#include "core/passes/pass.h"

class QStackedWidget;

namespace axiscope {

class Canvas;
class Document;
class EditCommands;
class ExportCommands;
class FileCommands;
class FileWatch;
class GraphCommands;
class MainWindow;
class Panels;
class RunCommands;
class ShownModel;
class StepCommands;
class Teaching;
class WelcomePage;
class WorkspaceCommands;
class WorkStates;

/// One document with its panels and commands, or until a model is open, the welcome page.
class ModelTab : public Tab {
    Q_OBJECT

public:
    /// `passes` follow lowering in the history.
    ModelTab(MainWindow& window, const std::vector<Pass>& passes);
    ~ModelTab() override;

    Document& document() const { return *document_; }
    Canvas& canvas() const { return *canvas_; }
    Panels& panels() const { return *panels_; }
    /// A model or a workspace.
    void open(const Path& path, const ShapeBindings& bindings, const ReadOptions& options);
    void openPlayground();
    /// Opens Run With for an image or a NumPy file. False for any other file, or without a model to take it.
    bool offerToRunWith(const Path& file);
    /// Opens a comparison with this model as A, and asks for B. With no model open, both slots are empty.
    void askAndCompare();

    bool isOpen() const override;
    QString title() const override;
    /// The workspace's file, or else the model's.
    Path path() const override;
    FilesInUse filesInUse() const override;
    bool isModified() const override;
    bool isWriting() const override;
    bool isDrawn() const override;
    WorkMode mode() const override;
    void whenSafeToLeave(const std::function<void()>& proceed) override;
    void showTheme(double factor) override;

private:
    void addReports();
    void connectDocument();
    void connectWelcomePage();
    // In menus.cpp.
    void buildMenus();
    void buildFileMenu();
    void buildExportMenu(QMenu* exports);
    void buildEditMenu();
    void buildViewMenu();
    void save();
    void saveWorkspace();

    /// The document is about a file that it has just read or written.
    void showFile();
    void showOpened();
    void showChangedFile();

    MainWindow& window_;
    CommandList commands_;
    Document* document_;
    Canvas* canvas_;
    ShownModel* shown_;
    Panels* panels_;
    FileCommands* files_;
    FileWatch* watch_;
    WorkStates* states_;
    WorkspaceCommands* workspace_;
    GraphCommands* graph_;
    RunCommands* runs_;
    EditCommands* edits_ = nullptr;
    StepCommands* steps_ = nullptr;
    ExportCommands* exports_ = nullptr;
    Teaching* teaching_ = nullptr;
    QStackedWidget* pages_;
    WelcomePage* welcome_;
};

} // namespace axiscope
