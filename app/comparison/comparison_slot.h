#pragma once

#include "app/document/basis.h"
#include "core/run/inputs.h"

#include <QObject>
#include <QPointer>

namespace axiscope {

class Document;
class FileWatch;
class Job;

/// Where one side of a comparison comes from: the file of a model or a dump, or a model that is open in a tab.
struct SlotSource {
    Path path;
    ShapeBindings bindings;
    ReadOptions reading;
    /// While it exists, it overrules the others.
    QPointer<Document> tab;
};

/// Reads one side of a comparison, and notices when that changes. A tab without unsaved edits stands for its file.
class ComparisonSlot : public QObject {
    Q_OBJECT

public:
    struct Content {
        /// The model with a tab's edits. There is none for a dump.
        Opening opening;
        /// Those that the tab has saved since it read the model.
        std::vector<Edit> editsInFile;
        std::shared_ptr<const NamedTensors> dump;
    };

    ComparisonSlot(const Toolbox& toolbox, QObject* parent);

    void hold(const SlotSource& source);
    void read();
    const SlotSource& source() const { return source_; }
    bool isEmpty() const { return source_.path.empty(); }
    bool isReading() const;
    /// Empty while it is being read, and if that has failed.
    const Content& content() const { return content_; }
    const QString& problem() const { return problem_; }
    /// It was read, but can't be used.
    void refuse(const QString& problem);

    /// Since it was read.
    bool hasChangedOnDisk() const { return hasChangedOnDisk_; }
    bool hasChangedInTab() const { return tabState_ != presentTabState(); }
    bool isOutOfDate() const { return hasChangedOnDisk() || hasChangedInTab(); }

Q_SIGNALS:
    /// The content is gone, or has arrived.
    void contentChanged();
    /// Whether it is out of date may have changed.
    void sourceChanged();
    void failed(const QString& message);

private:
    /// All of a tab that a comparison depends on. The model and the edits are left out while the file has them.
    struct TabState {
        Path path;
        ShapeBindings bindings;
        ReadOptions reading;
        std::shared_ptr<const Model> model;
        std::vector<Edit> edits;

        bool operator==(const TabState& other) const;
    };
    TabState presentTabState() const;

    const Toolbox& toolbox_;
    Job* reading_;
    FileWatch* watch_;
    SlotSource source_;
    TabState tabState_;
    Content content_;
    QString problem_;
    bool hasChangedOnDisk_ = false;
};

} // namespace axiscope
