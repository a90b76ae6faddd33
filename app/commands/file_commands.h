#pragma once

#include "core/model/toolbox.h"
#include "views/canvas/scene.h"

#include <QObject>

namespace axiscope {

class Document;

/// The questions that come before a file is opened or written.
class FileCommands : public QObject {
    Q_OBJECT

public:
    FileCommands(Document& document, QWidget* window);

    /// A workspace's notes are about the model as it was read, so its tab saves only copies under other names.
    enum class Saving : uint8_t { Model, Copy };
    /// Both ask first if the edits have broken the model.
    void save(Saving how = Saving::Model);
    void saveAs(Saving how);
    /// Asks what is to become of unsaved edits.
    void reload();
    void askWhereToExport(const Target& target, const std::function<void(const Path&)>& write);
    void exportPicture(Flow flow, Level level);
    /// The page opens at the level.
    void exportWebPage(Flow flow, Level level);
    /// It is called on another thread.
    using SceneSource = std::function<std::shared_ptr<const Scene>(const Progress&)>;
    void exportScene(const SceneSource& sceneOf);
    void exportPart(const ModelSnapshot& snapshot, const VariableIds& from, const VariableIds& to);
    void saveValues(const Tensor& tensor);

    /// Calls `proceed` at once if nothing is unsaved; else once the user has saved or discarded it.
    void whenSafeToLeave(const std::function<void()>& proceed);

private:
    void whenFitToSave(const std::function<void()>& proceed);
    void askAndSave(Saving how);
    void askForNewFile(const QString& title, const QString& suffix, const QStringList& filters,
                       const std::function<void(const Path&)>& chosen);

    Document& document_;
    QWidget* window_;
    std::function<void()> afterSaving_;
};

} // namespace axiscope
