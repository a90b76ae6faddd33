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

    void askAndOpen();
    /// The other model is taken to be a conversion of this one, as its file has it. With none open, it asks for both.
    void askAndCompare();
    void compareSamples();
    void openSample();
    void save();
    void saveAs();
    void exportTo(const Target& target, const ExportOptions& options = {});
    /// Of the whole graph, or else of what `sceneOf` gives on another thread.
    using SceneSource = std::function<std::shared_ptr<const Scene>(const Progress&)>;
    void exportPicture(Flow flow, const SceneSource& sceneOf = {});
    void exportPart(const Stage& stage, const VariableIds& from, const VariableIds& to);
    void saveValues(const Tensor& tensor);

    /// Calls `proceed` at once if nothing is unsaved; else once the user has saved or discarded it.
    void whenSafeToLeave(const std::function<void()>& proceed);

    static bool isSample(const Path& path);

Q_SIGNALS:
    void openRequested(const axiscope::Path& path);

private:
    bool unpackSamples();
    void askForConversion(const Path& original, const ShapeBindings& bindings, const ReadOptions& options);
    void askForNewFile(const QString& title, const QString& suffix, const QStringList& filters,
                       const std::function<void(const Path&)>& chosen);

    Document& document_;
    QWidget* window_;
    std::function<void()> afterSaving_;
};

} // namespace axiscope
