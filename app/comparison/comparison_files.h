#pragma once

#include "core/compare/comparison.h"
#include "views/work/input_files.h"

#include <QObject>

namespace axiscope {

class ComparisonDocument;
class WriteQueue;
struct SlotSource;

/// The questions that come before a comparison reads or writes a file, and the writing.
class ComparisonFiles : public QObject {
    Q_OBJECT

public:
    ComparisonFiles(ComparisonDocument& document, QWidget* tab);

    /// These ask first if they would lose B's unsaved changes.
    void fill(size_t side, const SlotSource& source);
    void swap();
    void readAgain();
    void askAndFill(size_t side, bool isFolder);
    void askForInputs(const InputChoice& proposed);
    void askForOptions();
    /// Calls `proceed` at once if nothing is unsaved; else once the user has saved or discarded it.
    void whenSafeToLeave(const std::function<void()>& proceed);

    /// From then on, B is the saved file. `then` is called unless the user has a notice to read.
    void saveModel(const Path& path, const std::function<void()>& then = {});
    void saveReport(const compare::Comparison& verdict, const Path& path);
    void askAndSaveModel(const std::function<void()>& then = {});
    void askAndSaveReport(const compare::Comparison& verdict);
    void askAndSaveWitness();
    void askAndSaveValues(const Tensor& values);
    bool isWriting() const;

Q_SIGNALS:
    void noticed(const QString& message);
    void failed(const QString& message);

private:
    /// Proposes B's name with this ending.
    void askForNewFile(const QString& title, const std::string& ending, const std::function<void(const Path&)>& chosen);
    void write(const Path& path, const std::function<void(const Progress&)>& writer);

    ComparisonDocument& document_;
    QWidget* tab_;
    WriteQueue* writes_;
};

} // namespace axiscope
