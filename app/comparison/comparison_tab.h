#pragma once

#include "app/panels/command_list.h"
#include "app/tab/tab.h"
#include "core/compare/comparison.h"

class QLabel;

namespace axiscope {

class ComparisonDocument;
class ComparisonFiles;
class ComparisonPanels;
class Document;
class EditCommands;
class GraphPair;
class MainWindow;
class Panels;
class ShownModel;
class VerdictBar;

/// Two models side by side, with their differences, and the repairs and edits that the user makes to the second.
class ComparisonTab : public Tab {
    Q_OBJECT

public:
    explicit ComparisonTab(MainWindow& window);
    ~ComparisonTab() override;

    ComparisonDocument& document() const { return *document_; }
    ComparisonFiles& files() const { return *files_; }
    /// With all that is known about its files. The document must have a verdict.
    compare::Comparison verdict() const;
    /// Whether a slot holds this tab's model, or its file.
    bool compares(const Document& tab) const;
    /// Fills the slots, or offers an image or a tensor as the input. `place` is where the files were dropped on the
    /// tab. Returns those that it has no use for.
    std::vector<Path> takeDropped(std::vector<Path> paths, const QPoint& place);

    bool isOpen() const override { return true; }
    QString title() const override;
    /// B's, or else A's. Empty while both slots are.
    Path path() const override;
    FilesInUse filesInUse() const override;
    bool isModified() const override;
    bool isWriting() const override;
    bool isDrawn() const override;
    WorkMode mode() const override { return WorkMode::Compare; }
    void whenSafeToLeave(const std::function<void()>& proceed) override;
    void showTheme(double factor) override;

Q_SIGNALS:
    /// The tab shows the message too.
    void failed(const QString& message);

protected:
    void showEvent(QShowEvent* event) override;
    void hideEvent(QHideEvent* event) override;

private:
    void addEditing();
    void connectSlots();
    void showState();
    void showSlot(size_t side);
    void showVerdict();
    void showLegend();
    void showError(const QString& message);
    /// The documents of the open models that have a file.
    QList<Document*> openModels() const;
    // In comparison_menus.cpp.
    void buildMenus();
    void buildFileMenu();
    void buildEditMenu();
    void buildViewMenu();
    void buildGoMenu();
    void buildCompareMenu();
    void updateCommands();

    MainWindow& window_;
    CommandList commands_;
    ComparisonDocument* document_;
    ComparisonFiles* files_;
    VerdictBar* verdict_;
    GraphPair* graphs_;
    Panels* panels_;
    ShownModel* shownB_;
    ComparisonPanels* results_ = nullptr;
    EditCommands* edits_ = nullptr;
    QList<QAction*> editActions_;
    QList<QWidget*> editors_;
    QLabel* legend_;
    QList<QPointer<Document>> offered_;
    std::shared_ptr<const Analysis> shownA_;
    /// Why the last comparison gave no verdict.
    QString failure_;
    bool hasPanels_ = true;
    bool hasDump_ = false;
};

} // namespace axiscope
