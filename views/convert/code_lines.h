#pragma once

#include "core/backends/kernels/generated_file.h"

#include <QListView>

namespace axiscope {

/// Shows a source file with line numbers and colours. Only the lines in sight are coloured, so any length will do.
class CodeLines : public QListView {
    Q_OBJECT

public:
    explicit CodeLines(QWidget* parent = nullptr);

    void setText(const std::string& text);
    /// Tints these stretches of lines, and with `reveal` brings the first into sight unless it is.
    void mark(std::vector<code::GeneratedFile::Span> spans, bool reveal);
    bool isMarked(size_t line) const;

Q_SIGNALS:
    void lineChosen(size_t line);

protected:
    void keyPressEvent(QKeyEvent* event) override;
    void currentChanged(const QModelIndex& current, const QModelIndex& previous) override;

private:
    class Lines;
    class Delegate;

    Lines* lines_;
    std::vector<code::GeneratedFile::Span> marked_;
};

} // namespace axiscope
