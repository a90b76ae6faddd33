#pragma once

#include "core/edits/edit_text.h"
#include "core/model/edit_list.h"

#include <QObject>

#include <set>

class QAction;
class QDialog;
class QMenu;

namespace axiscope {

class Canvas;
class CommandList;
class Document;
class EditsPanel;
class InspectorPanels;
class Job;
class Panels;
class ShownModel;
class WindowPanel;

/// Turns what the user asks of the selection, at any step, into edits of the file's nodes, and shows their effect.
class EditCommands : public QObject {
    Q_OBJECT

public:
    EditCommands(ShownModel& shown, Panels& panels, const InspectorPanels& inspector, QWidget* window);

    /// Returns the actions, which suit a context menu too.
    QList<QAction*> addActions(CommandList& commands, QMenu* menu);
    EditsPanel& panel() const { return *list_; }
    /// For a comparison, whose verdict tells the edits' effect: that is not measured here, and `lister` makes the
    /// entries of the list, each of which is called `noun`.
    using Lister = std::function<std::vector<ListedEdit>(const std::vector<ListedEdit>&)>;
    void listAs(const std::string& noun, Lister lister);

Q_SIGNALS:
    void saveRequested();

private:
    using NodeIds = std::vector<NodeId>;

    const Graph& source() const;
    /// In the graph that is shown; null if no node is selected.
    const Node* selectedNode() const;
    NodeIds selectedOrigins() const;
    NodeIds selectedWindows() const;
    /// The file's constants that the selection is or reads.
    VariableIds selectedConstants() const;
    /// Calls `proceed` with the only origin. If there are several it asks which is meant, and if there is none it says
    /// so.
    void withOrigin(const NodeIds& origins, const std::function<void(NodeId)>& proceed);
    void askForItem(const QString& title, const QString& question, const QStringList& items,
                    const std::function<void(size_t)>& proceed);
    void askForText(const QString& title, const QString& question, const std::string& proposed, const EditText& edit);

    void act(const NodeIds& origins, const EditAction& action);
    void change(const NodeIds& origins, const WindowChanges& changes);
    void changeMany(const NodeIds& origins, const WindowChanges& changes);
    void ask(QDialog* dialog);
    void rename();
    void askForOutputSize();
    void reshapeInput();
    void replaceConstant();
    void askForValues(VariableId constant);

    void showEdits();
    void revert(const std::set<size_t>& indices);
    void measure();
    void showEffect(const std::vector<std::string>& lines, bool breaksModel);

    ShownModel& shown_;
    Document& document_;
    Canvas& canvas_;
    WindowPanel& windowPanel_;
    Panels& panels_;
    EditsPanel* list_;
    QWidget* window_;
    Job* reading_;
    Job* reverting_;
    Job* measuring_;
    std::weak_ptr<const Analysis> measured_;
    /// The edits that the panel lists.
    std::vector<Edit> listed_;
    std::string noun_ = "edit";
    Lister lister_;
};

} // namespace axiscope
